#pragma once

#include "emulator/cluster/outcome.hpp"
#include "emulator/cluster/run.hpp"
#include "emulator/job/json.hpp"

namespace smcluster {

inline constexpr int record_format = 1;

/// Streams record.json, one host at a time, and returns it without the hosts' bulk.
Json write_record(const Run& run, const RunOutcome& outcome, const Isolation& isolation);
void write_record_of_killed_run(const Run& run);

/// Takes a run's folder, or the record itself. Throws InputError.
Json read_record(const fs::path& run);

/// One host's entry.
struct Observation;
Observation observe_host(const Run& run, size_t attempt, size_t host);
Json describe_host(const Run& run, const HostOutcome& outcome, size_t host,
                   const Observation& observation, const std::string& address);

/// ISO 8601, in UTC, to the millisecond.
std::string time_text(Time time);

}  // namespace smcluster
