#pragma once

#include "emulator/host/namespaces/mount_calls.hpp"
#include "emulator/plan/host_spec.hpp"

namespace smcluster {

/// Sets up everything that a host sees of its own. The caller must be in its other namespaces.
void build_host_mounts(const HostSpec& host);

/// Shows a channel's objects in its folder. Writes never reach the originals.
void stage_channel(const HostSpec& host, const ChannelSpec& channel, const MountTable& machine);

}  // namespace smcluster
