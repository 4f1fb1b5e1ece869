#pragma once

#include "emulator/storage/path_map.hpp"

// Rust's tempfile crate, and so safetensors, renames by a system call of its own, which no
// preloaded library sees.

namespace smcluster {

/// From now on, the caller's descendants have such calls done for them, on the real paths. Where
/// the kernel offers no seccomp listener, those calls fail for want of their folder; if the machine
/// has a folder of that name, which they would change instead, this throws.
void redirect_raw_renames(const PathMap& redirected);

/// Throws where redirect_raw_renames would.
void require_safe_raw_renames(const PathMap& redirected);

/// If a host's log ends as it does when such a call went wrong here: cause and remedy. Else empty.
std::string explain_failed_raw_rename(std::string_view log);

}  // namespace smcluster
