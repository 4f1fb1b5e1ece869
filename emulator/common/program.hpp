#pragma once

#include "launcher/support/text.hpp"

namespace smcluster {

enum ExitStatus { exit_ok = 0, exit_failed = 1, exit_bad_input = 2, exit_machine = 3 };

ExitStatus exit_status_for(const std::exception& error);

/// Writes to standard output. A reader that has gone is no error.
void print(std::string_view text);

/// Does what Ctrl-Z would have done without a handler.
void stop_until_continued();

/// What main() does for each of smcluster's programs: it puts the process into a known state, runs
/// `body`, and turns exceptions into a message and an exit status.
int run_program(int count, char** arguments, int (*body)(const Words& arguments)) noexcept;

}  // namespace smcluster
