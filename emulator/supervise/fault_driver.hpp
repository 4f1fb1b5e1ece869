#pragma once

#include "emulator/host/isolation.hpp"
#include "emulator/plan/cluster_plan.hpp"
#include "emulator/supervise/outcome.hpp"
#include "emulator/supervise/screen.hpp"
#include "emulator/supervise/timers.hpp"

namespace smcluster {

/// Makes the faults of --fault happen in one attempt, and tells which of them changed anything.
class FaultDriver {
 public:
  struct Parts {
    Lifecycle& lifecycle;
    HostControl& hosts;
    Network& network;
    Timers& timers;
    Screen& screen;
  };

  /// `states` has an item for each of the plan's faults, and lasts through all attempts.
  FaultDriver(const ClusterPlan& plan, std::vector<FaultState>& states, const Parts& parts);

  /// Sets a timer for each fault that waits for no line.
  void schedule();
  /// A fault happens once, and not to a job that is stopping or a host that has ended.
  void apply(size_t index);
  /// Once every host has ended.
  void judge(const std::vector<HostOutcome>& hosts);

 private:
  void cut(size_t index);
  void end_cut(size_t index);
  bool has_changed_the_job(size_t index, const std::vector<HostOutcome>& hosts) const;

  const ClusterPlan& plan_;
  std::vector<FaultState>& states_;
  Parts parts_;
  std::vector<size_t> applied_;
  std::map<size_t, uint64_t> packets_at_cut_;  ///< By fault, while its cut lasts.
  std::vector<size_t> cuts_that_lost_packets_;
};

}  // namespace smcluster
