#pragma once

#include "emulator/host/isolation.hpp"

namespace smcluster {

/// Hosts are plain process trees; the preload library does the rest.
std::unique_ptr<Isolation> make_loopback_isolation();

/// Why the preload library would not reach this program's calls; empty if it would.
std::string why_unreachable(const fs::path& program);

}  // namespace smcluster
