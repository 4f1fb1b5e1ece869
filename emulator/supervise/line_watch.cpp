#include "emulator/supervise/line_watch.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

namespace smcluster {

struct LineWatch::Pattern {
  std::unique_ptr<RE2> regex;
  std::string metric;  ///< Empty for a fault.
  size_t fault = 0;
};

LineWatch::LineWatch(const ClusterPlan& plan, RunOutcome& outcome, std::function<void(size_t)> fire)
    : outcome_(outcome), fire_(std::move(fire)) {
  for (const auto& metric : plan.job.metrics) {
    auto regex = std::make_unique<RE2>(metric.regex, RE2::Quiet);
    if (regex->NumberOfCapturingGroups() > 0) {
      patterns_.push_back({std::move(regex), metric.name});
    } else if (outcome.attempts.empty()) {
      outcome.findings.push_back(
          {"metric-ignored", Severity::warning,
           fmt::format("The metric {} is never read: its Regex needs RE2's syntax, and "
                       "parentheses around the number.",
                       metric.name)});
    }
  }
  for (size_t fault = 0; fault < plan.faults.size(); ++fault) {
    const std::string& regex = plan.faults[fault].log_regex;
    if (!regex.empty()) patterns_.push_back({std::make_unique<RE2>(regex), "", fault});
  }
}

LineWatch::~LineWatch() = default;

LineObserver LineWatch::observer() {
  if (patterns_.empty()) return {};
  return [this](std::string_view line) { search(line); };
}

void LineWatch::search(std::string_view line) {
  const re2::StringPiece text(line.data(), line.size());
  for (const auto& [regex, metric, fault] : patterns_) {
    if ((metric.empty() && outcome_.faults[fault] != FaultState::waiting) ||
        !RE2::PartialMatch(text, *regex))
      continue;
    std::string number;
    if (metric.empty()) {
      fire_(fault);
    } else if (RE2::PartialMatch(text, *regex, &number)) {
      const double value = parse_number<double>(trim(number, " \t+")).value_or(NAN);
      if (std::isfinite(value)) outcome_.metrics[metric] = {value, Clock::now()};
    }
  }
}

}  // namespace smcluster
