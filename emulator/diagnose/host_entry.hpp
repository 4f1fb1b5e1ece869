#pragma once

#include "emulator/diagnose/observation.hpp"
#include "emulator/plan/run_plan.hpp"
#include "emulator/supervise/outcome.hpp"

namespace smcluster {

/// What a journal shows, as the host saw it and without what the host inherited.
Observation observe_host(const RunPlan& plan, const HostSpec& host, const fs::path& journal);

/// Its secrets are masked.
HostRecord describe_host(const RunPlan& plan, const HostSpec& host, const HostOutcome& outcome,
                         const Observation& observation);

}  // namespace smcluster
