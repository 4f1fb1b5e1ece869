#pragma once

#include <memory>

#include "emulator/plan/cluster_plan.hpp"
#include "emulator/record/record.hpp"
#include "emulator/supervise/host_log.hpp"

namespace smcluster {

/// Searches hosts' lines for the job's metrics, and for the lines that faults wait for.
class LineWatch {
 public:
  using Metrics = std::map<std::string, Metric>;

  /// `on_trigger` is called once for each fault, at the first line that matches.
  LineWatch(const ClusterPlan& plan, Metrics& metrics,
            std::function<void(size_t fault)> on_trigger);
  ~LineWatch();

  /// Empty if there is nothing to search for.
  LineObserver observer();

 private:
  struct MetricPattern;
  struct Trigger;
  void search(std::string_view line);

  Metrics& metrics_;
  std::function<void(size_t fault)> on_trigger_;
  std::vector<MetricPattern> metric_patterns_;
  std::vector<Trigger> triggers_;
};

}  // namespace smcluster
