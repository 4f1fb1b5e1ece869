#pragma once

#include "emulator/plan/run_plan.hpp"

namespace smcluster {

/// Throws InputError if the run could not write its results, or would write over what it reads.
void require_safe_footprint(const RunPlan& plan, const MachineFacts& machine,
                            const fs::path& job_file);

}  // namespace smcluster
