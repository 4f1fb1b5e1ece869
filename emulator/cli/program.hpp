#pragma once

#include "launcher/support/text.hpp"

namespace smcluster {

/// What main() does for each of smcluster's programs: it puts the process into a known state, runs
/// `body`, and turns exceptions into a message and an exit status.
int run_program(int count, char** arguments, int (*body)(const Words& arguments)) noexcept;

}  // namespace smcluster
