#pragma once

#include "emulator/plan/run_plan.hpp"

namespace smcluster {

inline constexpr const char* use_namespaces =
    "use --isolation namespaces (`smcluster doctor` says what that needs)";

/// `plan` needs its previews.
std::vector<Need> list_needs(const RunPlan& plan, const MachineFacts& machine);

}  // namespace smcluster
