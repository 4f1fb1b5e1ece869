#pragma once

#include "emulator/diagnose/observation.hpp"
#include "emulator/plan/run_plan.hpp"
#include "emulator/supervise/outcome.hpp"

namespace smcluster {

/// What the checks look at. Runners' environments hold only the rendezvous variables.
struct Evidence {
  const RunPlan& run;
  const RunOutcome& outcome;
  std::vector<std::vector<Observation>> attempts;

  const AttemptOutcome& last() const { return outcome.attempts.back(); }
  const std::vector<Observation>& hosts() const { return attempts.back(); }
  const std::string& name(size_t host) const { return run.cluster.hosts[host].name; }
};

/// Runs every check. Equal findings of several hosts become one; the order is repeatable.
Findings collect_findings(const Evidence& evidence);

void check_switches(const ClusterPlan& plan, Findings& findings);
void check_rendezvous(const Words& names, const std::vector<Observation>& hosts, bool completed,
                      Findings& findings);
void check_files(const Evidence& evidence, Findings& findings);

}  // namespace smcluster
