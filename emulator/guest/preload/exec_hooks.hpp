#pragma once

namespace smcluster::preload {

/// For the functions that start a shell from inside libc, with the process's own environment: puts
/// back what keeps that shell in the host.
void restore_own_environment();

}  // namespace smcluster::preload
