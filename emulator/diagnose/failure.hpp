#pragma once

#include "emulator/diagnose/observation.hpp"
#include "emulator/plan/host_spec.hpp"
#include "emulator/supervise/outcome.hpp"

namespace smcluster {

/// How the first of a host's ranks failed, if that was by an exception or a signal. Not masked.
std::optional<FailureRecord> first_failure(const HostSpec& host, const HostOutcome& outcome,
                                           const Observation& seen);

}  // namespace smcluster
