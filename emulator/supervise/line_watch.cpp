#include "emulator/supervise/line_watch.hpp"

#include <re2/re2.h>

#include <cmath>

namespace smcluster {

struct LineWatch::MetricPattern {
  std::string name;
  std::unique_ptr<RE2> regex;
};

struct LineWatch::Trigger {
  std::function<void()> fire;
  std::unique_ptr<RE2> regex;  ///< Null once it has matched.
};

LineWatch::LineWatch(const ClusterPlan& plan, Reactions reactions)
    : reactions_(std::move(reactions)) {
  for (const auto& metric : plan.job.metrics) {
    if (metric.is_readable())
      metric_patterns_.push_back({metric.name, std::make_unique<RE2>(metric.regex)});
  }
  for (size_t fault = 0; fault < plan.faults.size(); ++fault) {
    const std::string& regex = plan.faults[fault].log_regex;
    if (regex.empty()) continue;
    triggers_.push_back(
        {[this, fault] { reactions_.on_fault(fault); }, std::make_unique<RE2>(regex)});
  }
  if (!plan.goal_regex.empty())
    triggers_.push_back({reactions_.on_goal, std::make_unique<RE2>(plan.goal_regex)});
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
    if (std::isfinite(value)) reactions_.on_metric(name, {.value = value, .time = Clock::now()});
  }
  for (auto& [fire, regex] : triggers_) {
    if (!regex || !RE2::PartialMatch(text, *regex)) continue;
    regex.reset();
    fire();
  }
}

}  // namespace smcluster
