#pragma once

#include <functional>

#include "emulator/cluster/outcome.hpp"
#include "emulator/cluster/run.hpp"
#include "emulator/supervise/console.hpp"

namespace smcluster {

/// Merges the hosts' model/ and output/data/ into the run's folder, and copies them to
/// S3OutputPath. `check_in` is called often, and may throw to cancel.
void upload_artifacts(const Run& run, RunOutcome& outcome, Console& console,
                      const std::function<void()>& check_in);

}  // namespace smcluster
