#pragma once

#include "emulator/host/isolation.hpp"

namespace smcluster {

/// Hosts are plain process trees; the preload library does the rest.
std::unique_ptr<Isolation> make_loopback_isolation();

}  // namespace smcluster
