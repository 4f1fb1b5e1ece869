#pragma once

#include "emulator/plan/host_spec.hpp"

namespace smcluster {

/// Writes a host's folders and files as the platform leaves them, but for the channels' data.
void create_host_files(const HostSpec& host);

/// The channels whose objects the isolation must show in their folders.
std::vector<ChannelSpec> channels_to_stage(const HostSpec& host);

}  // namespace smcluster
