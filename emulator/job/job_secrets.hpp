#pragma once

#include "emulator/job/job.hpp"
#include "emulator/record/secrets.hpp"

namespace smcluster {

/// Those in its variables, its hyperparameters and its command.
void add_secrets_of(const Job& job, Secrets& secrets);

}  // namespace smcluster
