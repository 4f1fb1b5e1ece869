#pragma once

#include <functional>

#include "emulator/plan/run_plan.hpp"
#include "emulator/supervise/console.hpp"
#include "emulator/supervise/outcome.hpp"

namespace smcluster {

/// Merges the hosts' model/ and output/data/ into the run's folder, and copies them to
/// S3OutputPath. `check_in` is called often, and may throw to cancel.
void upload_artifacts(const RunPlan& plan, RunOutcome& outcome, Console& console,
                      const std::function<void()>& check_in);

}  // namespace smcluster
