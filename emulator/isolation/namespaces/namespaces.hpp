#pragma once

#include "emulator/isolation/isolation.hpp"

namespace smcluster {

/// Moves this process into the job's user namespace, unless it is privileged already.
std::unique_ptr<Isolation> make_namespace_isolation();

void become_privileged();

/// fork() into new PID, UTS and IPC namespaces.
pid_t fork_into_namespaces();

}  // namespace smcluster
