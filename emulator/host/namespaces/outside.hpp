#pragma once

#include "emulator/host/namespaces/netlink.hpp"
#include "launcher/support/fd.hpp"

namespace smcluster {

struct RelayAddresses {
  uint32_t machine;  ///< Stands for the machine's loopback.
  uint32_t dns;      ///< Stands for the machine's name server.
  MacAddress router;
};

/// Turns Ethernet frames into the machine's own TCP and UDP sockets, until `stop` is closed.
void relay_frames(const Fd& frames, const Fd& stop, const RelayAddresses& addresses);

}  // namespace smcluster
