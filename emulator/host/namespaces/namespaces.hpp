#pragma once

#include "emulator/host/isolation.hpp"

namespace smcluster {

/// Moves this process into the job's user namespace, unless it is privileged already.
std::unique_ptr<Isolation> make_namespace_isolation();

void become_privileged();

/// A user namespace lets its owner ignore the permissions of their own files. Mounting an overlay
/// needs that; the supervisor must not write where the user has forbidden it.
void set_override_of_permissions(bool allowed);

/// fork() into new PID, UTS and IPC namespaces.
pid_t fork_into_namespaces();

}  // namespace smcluster
