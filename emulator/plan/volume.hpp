#pragma once

#include "emulator/plan/run_plan.hpp"

namespace smcluster {

/// AWS's FailureReason, if some host's File channels do not fit its volume. Else empty.
std::string download_failure(const RunPlan& plan);

}  // namespace smcluster
