#pragma once

#include "emulator/host/isolation.hpp"
#include "emulator/host/namespaces/mount_calls.hpp"

namespace smcluster {

/// Sets up everything that a host sees of its own. The caller must be in its other namespaces.
/// `network_folder` holds the job's hosts and resolv.conf.
void build_host_mounts(const HostView& view, const fs::path& network_folder);

/// Shows a channel's objects at its destination. Writes never reach the originals.
void stage_channel(const Staging& channel, const fs::path& work_folder, const MountTable& machine);

}  // namespace smcluster
