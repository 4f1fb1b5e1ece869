#pragma once

#include <functional>
#include <optional>
#include <thread>

#include "emulator/host/namespaces/netlink.hpp"
#include "launcher/support/files.hpp"

namespace smcluster {

/// The job's private network: a namespace that routes between the hosts' veth pairs.
///
/// On a bridge, N hosts would need N(N-1) entries in the neighbour table, which the whole machine
/// shares and which holds 1,024 by default. Routed, they need 2N, and permanent ones do not count.
class Router {
 public:
  static constexpr uint32_t gateway_address = 0x0a008001;     // 10.0.128.1, also the machine.
  static constexpr uint32_t dns_address = 0x0a008002;         // 10.0.128.2
  static constexpr uint32_t first_host_address = 0x0a00c001;  // 10.0.192.1

  explicit Router(bool isolated);
  ~Router();

  /// Tries the steps that a machine might forbid, in the caller's throw-away network namespace.
  static void try_link();

  int namespace_descriptor() const { return namespace_.get(); }
  /// Moves the caller into a new network namespace whose eth0 leads to that of a router.
  static void join_as_host(int router_namespace, size_t host, bool isolated);
  /// A host that is cut off loses its packets in silence, as in a partition.
  void set_connected(size_t host, bool connected);
  uint64_t packets_of(size_t host);
  /// From now on, relays traffic for anywhere else through the machine's own sockets.
  void serve_outside();

 private:
  void build();
  void relay_outside();

  bool isolated_;
  Fd namespace_;
  std::optional<Netlink> netlink_;
  std::optional<Netlink> neighbour_requests_;
  Pipe stop_;
  std::thread relay_;
};

}  // namespace smcluster
