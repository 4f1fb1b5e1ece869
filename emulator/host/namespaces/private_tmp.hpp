#pragma once

#include "emulator/host/namespaces/mount_calls.hpp"

namespace smcluster {

/// Leaves the machine's files in /tmp readable, and sends every write to `private_folder`/tmp.
void mount_private_tmp(const fs::path& private_folder, const MountTable& machine);

}  // namespace smcluster
