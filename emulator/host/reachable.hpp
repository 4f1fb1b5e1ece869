#pragma once

#include "launcher/support/files.hpp"

namespace smcluster {

/// Why the preload library would not reach this program's calls; empty if it would.
std::string why_unreachable(const fs::path& program);

}  // namespace smcluster
