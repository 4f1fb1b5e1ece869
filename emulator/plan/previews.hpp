#pragma once

#include "emulator/plan/host_planner.hpp"

namespace smcluster {

/// Runs the launcher's own planner for each group, so that a job which it would refuse is refused
/// before any host starts. Throws InputError.
std::vector<LaunchPlan> preview_launches(const RunPlan& plan, const HostPlanner& hosts,
                                         const ShellMachine& shell);

}  // namespace smcluster
