#pragma once

#include "emulator/cluster/outcome.hpp"
#include "emulator/cluster/run.hpp"
#include "emulator/diagnose/observation.hpp"

namespace smcluster {

/// Writes record.json, and returns it without the hosts' bulk.
Record write_record(const Run& run, const RunOutcome& outcome, const Isolation& isolation);

void write_record_of_killed_run(const Run& run);

Observation observe_host(const Run& run, size_t attempt, size_t host);

/// Its secrets are masked.
HostRecord describe_host(const Run& run, const HostOutcome& outcome, size_t host,
                         const Observation& observation, const std::string& address);

}  // namespace smcluster
