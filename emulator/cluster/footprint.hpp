#pragma once

#include "emulator/cluster/run.hpp"

namespace smcluster {

/// Throws InputError if the run could not write its results, or would write over what it reads.
void require_safe_footprint(const Run& run, const fs::path& job_file);

}  // namespace smcluster
