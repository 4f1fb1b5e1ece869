#pragma once

#include "emulator/cluster/run.hpp"

namespace smcluster {

/// Gives hosts the caller's Python, and keeps their pip from changing it.
void choose_python(Run& run);

/// Names the folder into which the job's dependencies go, and in which a later run finds them.
void prepare_install_cache(Run& run);

}  // namespace smcluster
