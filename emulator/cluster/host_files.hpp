#pragma once

#include "emulator/cluster/run.hpp"

namespace smcluster {

/// Writes a host's /opt/ml as the platform leaves it, but for the channels' data, and returns what
/// the isolation must add.
HostView create_host_files(const Run& run, size_t attempt, size_t host);

/// Makes the hosts' folders in a run fit to keep: without copies of the data and the code that
/// they were given, and without secrets.
void tidy_host_folders(const fs::path& hosts_folder, const Source& source, const Secrets& secrets);

}  // namespace smcluster
