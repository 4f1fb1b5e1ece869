#pragma once

#include "launcher/plan/launch_plan.hpp"
#include "launcher/run/execute.hpp"

// Each worker connects to the leader once its sshd listens, and keeps that connection. So the
// leader knows when to start, and either side learns at once that the other has ended.

namespace smcluster {

/// Waits for the workers, runs mpirun, and releases them.
Outcome lead_mpi(const LaunchPlan& plan, const Command& mpirun);

/// Serves ssh logins until the leader is done.
void serve_mpi(const LaunchPlan& plan);

}  // namespace smcluster
