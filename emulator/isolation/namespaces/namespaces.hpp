#pragma once

#include "emulator/isolation/isolation.hpp"

namespace smcluster {

/// Tries, in a child process, every kind of step that a host needs. Empty if all of them work;
/// otherwise the cause and its remedy, as sentences.
std::string find_namespace_obstacle();

/// Moves this process into the job's user namespace, unless it is privileged already.
std::unique_ptr<Isolation> make_namespace_isolation();

void become_privileged();

/// fork() into new PID, UTS and IPC namespaces.
pid_t fork_into_namespaces();

}  // namespace smcluster
