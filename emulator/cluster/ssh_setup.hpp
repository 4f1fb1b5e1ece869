#pragma once

#include "emulator/cluster/run.hpp"

namespace smcluster {

/// If the job may use ssh: makes a key for it, and the files that its hosts see in place of
/// /etc/ssh and ~/.ssh, in scratch/ssh.
void prepare_ssh(Run& run);

/// What /etc/environment holds at first, so that an ssh login gets what an image would give it.
std::string initial_login_environment(const Run& run, size_t attempt, size_t host);

}  // namespace smcluster
