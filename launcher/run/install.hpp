#pragma once

#include "launcher/plan/launch_plan.hpp"

namespace smcluster {

/// Runs the plan's pip command. Where hosts share an install cache, the first one fills it and the
/// others wait for it.
void install_dependencies(const LaunchPlan& plan);

}  // namespace smcluster
