#pragma once

#include "emulator/plan/run_plan.hpp"
#include "emulator/supervise/outcome.hpp"

namespace smcluster {

/// Writes record.json, and returns it without the hosts' bulk.
Record write_record(const RunPlan& plan, const RunOutcome& outcome);

void write_record_of_killed_run(const RunPlan& plan);

}  // namespace smcluster
