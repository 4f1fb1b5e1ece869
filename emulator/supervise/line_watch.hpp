#pragma once

#include <memory>

#include "emulator/plan/cluster_plan.hpp"
#include "emulator/record/record.hpp"
#include "emulator/supervise/host_log.hpp"

namespace smcluster {

/// Searches hosts' lines for the job's metrics, and for the lines that faults and --until wait for.
class LineWatch {
 public:
  /// The last two are called once, at the first line that matches.
  struct Reactions {
    std::function<void(const std::string& name, const Metric& sample)> on_metric;
    std::function<void(size_t fault)> on_fault;
    std::function<void()> on_goal;
  };

  LineWatch(const ClusterPlan& plan, Reactions reactions);
  ~LineWatch();

  /// Empty if there is nothing to search for.
  LineObserver observer();

 private:
  struct MetricPattern;
  struct Trigger;
  void search(std::string_view line);

  Reactions reactions_;
  std::vector<MetricPattern> metric_patterns_;
  std::vector<Trigger> triggers_;
};

}  // namespace smcluster
