#pragma once

#include <memory>

#include "emulator/plan/cluster_plan.hpp"
#include "emulator/supervise/host_log.hpp"
#include "emulator/supervise/outcome.hpp"

namespace smcluster {

/// Searches hosts' lines for the job's metrics, and for the lines that faults wait for.
class LineWatch {
 public:
  LineWatch(const ClusterPlan& plan, RunOutcome& outcome, std::function<void(size_t fault)> fire);
  ~LineWatch();

  /// Empty if there is nothing to search for.
  LineObserver observer();

 private:
  struct Pattern;
  void search(std::string_view line);

  RunOutcome& outcome_;
  std::function<void(size_t fault)> fire_;
  std::vector<Pattern> patterns_;
};

}  // namespace smcluster
