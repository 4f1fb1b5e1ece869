#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

struct mnl_socket;
struct nlmsghdr;

namespace smcluster {

using MacAddress = std::array<uint8_t, 6>;

struct LinkEnd {
  std::string name;
  int index = 0;
  MacAddress mac{};
};

struct Route {
  uint32_t destination = 0;
  uint8_t prefix = 0;
  int link = 0;  ///< 0 makes the destination unreachable.
  uint32_t gateway = 0;
};

/// Configures the network namespace in which it was made, from wherever it is used later.
class Netlink {
 public:
  static constexpr uint32_t mtu = 9001;

  /// `groups` are the kernel's announcements to listen to.
  explicit Netlink(unsigned groups = 0);

  /// The peer goes to the namespace `peer_namespace`, or stays here if that is -1.
  void add_veth(const LinkEnd& near, const LinkEnd& peer, int peer_namespace);
  void set_up(int link);
  /// Also forgets the link's neighbours.
  void set_mac(int link, const MacAddress& mac);
  /// Sent and received.
  uint64_t packets_of(int link);
  /// Adds no route for the prefix.
  void add_address(int link, uint32_t address, uint8_t prefix);
  void add_permanent_neighbour(int link, uint32_t address, const MacAddress& mac);
  void add_route(const Route& route);

  int descriptor() const;
  /// Reads pending announcements, and returns whether one asks for a neighbour's address.
  bool read_neighbour_request();

 private:
  template <typename Header>
  nlmsghdr* start(uint16_t type, uint16_t flags, const Header& header);
  void send(const char* action);

  std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket_;
  alignas(8) std::array<char, 8192> buffer_{};
};

}  // namespace smcluster
