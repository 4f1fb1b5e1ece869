#pragma once

#include <sys/types.h>

#include "emulator/plan/machine_facts.hpp"
#include "emulator/supervise/places.hpp"

namespace smcluster {

struct Endpoint {
  size_t host = 0;
  uint16_t port = 0;
};

/// What one host is doing at a moment.
struct HostActivity {
  std::string name;
  bool started = false;
  std::optional<int> exit_code;
  Duration ended_after{};
  std::optional<size_t> unresolved_peer;
  std::optional<Endpoint> last_contact;
  std::vector<uint16_t> listening;
  std::vector<Endpoint> connected;  ///< The other ends of its connections.
  std::vector<Whereabouts> processes;
};

/// Who waits for whom, in a sentence; then a line for each place at which ranks are. Pure.
std::string explain_stall(const std::vector<HostActivity>& hosts);

/// Adds the TCP sockets that /proc shows in a process's network namespace to their hosts.
void read_sockets(pid_t process, size_t own_host, const IsolationTraits& isolation,
                  std::vector<HostActivity>& hosts);

}  // namespace smcluster
