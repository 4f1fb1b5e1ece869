#pragma once

#include "emulator/cluster/run.hpp"

// Finds, before any host starts, what would only fail inside one.

namespace smcluster {

/// Linux's MAX_ARG_STRLEN, for NAME=value and its closing NUL.
inline constexpr size_t max_variable_bytes = 131072;

/// Runs the launcher's planner for each group, into run.previews. Throws InputError.
void preview_launches(Run& run);

/// Throws, saying how to install it, if a program or module that the job needs is missing.
void require_tools(const Run& run);

/// Throws InputError for what loopback isolation cannot do.
void require_fit_for_loopback(const Run& run);

/// What a user should type to get a missing tool.
const char* how_to_install(std::string_view tool);

}  // namespace smcluster
