#include "emulator/supervise/line_watch.hpp"

#include <re2/re2.h>

#include <cmath>

namespace smcluster {

struct LineWatch::MetricPattern {
  std::string name;
  std::unique_ptr<RE2> regex;
};

struct LineWatch::Trigger {
  size_t fault = 0;
  std::unique_ptr<RE2> regex;  ///< Null once it has matched.
};

LineWatch::LineWatch(const ClusterPlan& plan, Metrics& metrics,
                     std::function<void(size_t)> on_trigger)
    : metrics_(metrics), on_trigger_(std::move(on_trigger)) {
  for (const auto& metric : plan.job.metrics) {
    if (metric.is_readable())
      metric_patterns_.push_back({metric.name, std::make_unique<RE2>(metric.regex)});
  }
  for (size_t fault = 0; fault < plan.faults.size(); ++fault) {
    const std::string& regex = plan.faults[fault].log_regex;
    if (!regex.empty()) triggers_.push_back({fault, std::make_unique<RE2>(regex)});
  }
}

LineWatch::~LineWatch() = default;

LineObserver LineWatch::observer() {
  if (metric_patterns_.empty() && triggers_.empty()) return {};
  return [this](std::string_view line) { search(line); };
}

void LineWatch::search(std::string_view line) {
  const re2::StringPiece text(line.data(), line.size());
  for (const auto& [name, regex] : metric_patterns_) {
    if (!RE2::PartialMatch(text, *regex)) continue;  // Far quicker without a capture.
    std::string number;
    RE2::PartialMatch(text, *regex, &number);
    const double value = parse_number<double>(trim(number, " \t+")).value_or(NAN);
    if (std::isfinite(value)) metrics_[name] = {value, Clock::now()};
  }
  for (auto& [fault, regex] : triggers_) {
    if (!regex || !RE2::PartialMatch(text, *regex)) continue;
    regex.reset();
    on_trigger_(fault);
  }
}

}  // namespace smcluster
