#pragma once

#include "emulator/diagnose/evidence.hpp"

namespace smcluster {

/// Pure. Runs every check, and adds what the launchers found. Equal findings of several hosts
/// become one, and the order is repeatable.
Findings collect_findings(const Evidence& evidence);

/// Those of the table. The launcher has its own, since it links nothing of the emulator.
Words finding_ids();

}  // namespace smcluster
