#pragma once

#include <sched.h>

#include "emulator/host/isolation.hpp"

namespace smcluster {

/// Moves this process into the job's user namespace, unless it is privileged already.
std::unique_ptr<Isolation> make_namespace_isolation();

void become_privileged();

/// A user namespace lets its owner ignore the permissions of their own files. Mounting an overlay
/// needs that; the supervisor must not write where the user has forbidden it.
void set_override_of_permissions(bool allowed);

/// unshare(CLONE_NEWPID) and fork() would serve for the first host only.
inline constexpr int namespaces_from_birth = CLONE_NEWPID | CLONE_NEWUTS | CLONE_NEWIPC;

}  // namespace smcluster
