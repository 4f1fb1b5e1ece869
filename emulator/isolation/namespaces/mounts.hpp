#pragma once

#include "emulator/isolation/isolation.hpp"

namespace smcluster {

/// Gives the caller a mount namespace from which nothing propagates back.
void make_mounts_private();
void mount_proc();

/// Sets up everything that a host sees of its own. The caller must be in its other namespaces.
/// `network_folder` holds the job's hosts and resolv.conf.
void build_host_mounts(const HostView& view, const fs::path& network_folder);

void bind_mount(const fs::path& from, const fs::path& to);
void mount_tmpfs(const fs::path& folder, const char* options);
/// `upper` takes every write. False where the kernel or the file systems cannot do it.
bool try_overlay(const fs::path& lower, const fs::path& upper, const fs::path& target);

/// Shows a channel's objects at its destination. Writes never reach the originals.
void stage_channel(const Staging& channel, const fs::path& work_folder);

}  // namespace smcluster
