#pragma once

#include "emulator/cluster/run.hpp"

namespace smcluster {

/// Gives hosts the caller's Python.
void choose_python(Run& run);

/// Names the Python that installs the job's dependencies. Needs the previews.
void choose_installer(Run& run);

/// Finds or makes the folder into which the job's dependencies go, and in which a later run finds
/// them. The cache keeps it while the descriptor is open.
Fd hold_install_cache(const Run& run);

}  // namespace smcluster
