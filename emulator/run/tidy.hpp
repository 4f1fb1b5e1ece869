#pragma once

#include "emulator/plan/run_plan.hpp"

namespace smcluster {

/// Makes the hosts' folders in a run fit to keep: without copies of the data and the code that they
/// were given, and without secrets.
void tidy_run(const RunPlan& plan);

}  // namespace smcluster
