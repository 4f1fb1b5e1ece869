#pragma once

#include "launcher/plan/launch_plan.hpp"
#include "launcher/run/execute.hpp"

namespace smcluster {

/// Runs the script with this host's `ps` task beside it, which then serves until the master ends.
Outcome run_with_parameter_server(const LaunchPlan& plan, const ParameterServerPlan& server,
                                  const Command& script);

/// Why TensorFlow Serving could not use what is in the model folder.
Words model_folder_warnings(const fs::path& folder);

}  // namespace smcluster
