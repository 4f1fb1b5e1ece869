#pragma once

#include "emulator/diagnose/evidence.hpp"

namespace smcluster {

/// Reads the hosts' folders for what the rest of the evidence makes worth a look.
FileEvidence probe_files(const Evidence& evidence);

}  // namespace smcluster
