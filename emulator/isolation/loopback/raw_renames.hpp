#pragma once

#include "launcher/support/files.hpp"

namespace smcluster {

/// Rust's tempfile crate, and so safetensors, renames by a system call of its own, which no
/// preloaded library sees. From now on, the caller's descendants have such calls below /opt/ml done
/// for them, in `opt_ml`. Does nothing where the kernel offers no seccomp listener.
void redirect_raw_renames(const fs::path& opt_ml);

}  // namespace smcluster
