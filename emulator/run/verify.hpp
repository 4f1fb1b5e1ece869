#pragma once

#include "emulator/plan/run_plan.hpp"

namespace smcluster {

/// Throws, with the remedy, for the first of the plan's needs that this machine does not meet.
void verify_needs(const RunPlan& plan);

/// What a user should type to get a missing tool.
const char* how_to_install(std::string_view tool);

}  // namespace smcluster
