#include "emulator/host/namespaces/router.hpp"

#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <future>

#include "emulator/host/namespaces/outside.hpp"
#include "launcher/run/network.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

constexpr uint8_t host_prefix = 20;
constexpr uint32_t host_network = Router::first_host_address - 1;
constexpr MacAddress router_mac{2, 0, 0, 0, 0, 1};
/// Not that of the relay's end of the link, so that the kernel leaves those frames alone.
constexpr MacAddress relay_mac{2, 0, 0, 0, 0, 2};
constexpr MacAddress nobodys_mac{2, 0, 0, 0, 0, 3};
constexpr int loopback_link = 1;
constexpr int eth0_link = 2;
constexpr int outside_link = 3;
constexpr int relay_link = 4;

int link_to(size_t host) {
  return 10 + static_cast<int>(host);
}

uint32_t address_of(size_t host) {
  return Router::first_host_address + static_cast<uint32_t>(host);
}

MacAddress mac_of(size_t host) {
  return {2, 0, 0, 1, static_cast<uint8_t>(host >> 8U), static_cast<uint8_t>(host)};
}

/// Namespaces belong to threads, so a short-lived one can work in another and leave this one be.
void in_own_thread(const std::function<void()>& work) {
  std::async(std::launch::async, work).get();
}

void enter_new_network() {
  checked(unshare(CLONE_NEWNET), "create a network namespace");
  // IPv6 would cost time for each link, and has a neighbour table of its own to overflow.
  const char* setting = "/proc/sys/net/ipv6/conf/default/disable_ipv6";
  if (is_present(setting)) write_file(setting, "1");
}

void connect_host(Netlink& router, size_t host) {
  router.set_up(link_to(host));
  router.add_permanent_neighbour(link_to(host), address_of(host), mac_of(host));
  router.add_route({address_of(host), 32, link_to(host)});
}

Fd open_relay_socket() {
  Fd frames(checked(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0), "open a packet socket"));
  // The relay verifies checksums, which a veth otherwise leaves out.
  ethtool_value off{ETHTOOL_STXCSUM, 0};
  ifreq request{};
  std::string_view("outside").copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char*>(&off);
  checked(ioctl(frames.get(), SIOCETHTOOL, &request), "turn off checksum offloading");
  const int buffer_size = 4 << 20;
  setsockopt(frames.get(), SOL_SOCKET, SO_RCVBUF, &buffer_size, sizeof buffer_size);
  sockaddr_ll link{AF_PACKET, htons(ETH_P_ALL), relay_link};
  checked(bind(frames.get(), reinterpret_cast<sockaddr*>(&link), sizeof link),
          "bind a packet socket");
  return frames;
}

}  // namespace

Router::Router(bool isolated) : isolated_(isolated) {
  in_own_thread([this] { build(); });
}

Router::~Router() {
  stop_.write.reset();
  if (relay_.joinable()) relay_.join();
}

void Router::try_link() {
  write_file("/proc/sys/net/ipv4/ip_forward", "1");
  Netlink().add_veth({"near", outside_link, router_mac}, {"far", relay_link, relay_mac}, -1);
}

void Router::build() {
  enter_new_network();
  namespace_ = open_file("/proc/thread-self/ns/net", O_RDONLY);
  write_file("/proc/sys/net/ipv4/ip_forward", "1");
  Netlink& netlink = netlink_.emplace();
  netlink.set_up(loopback_link);  // Without any local address, the kernel accepts no gateway.
  // Traffic for an address that no host has must not leak to the machine's real network.
  netlink.add_route({host_network, host_prefix});
  if (isolated_) return;
  netlink.add_veth({"outside", outside_link, router_mac}, {"relay", relay_link, router_mac}, -1);
  netlink.set_up(relay_link);
  netlink.add_route({0, 0, outside_link, gateway_address});
  // The kernel then holds the first packet for the outside, and asks us who the gateway is.
  write_file("/proc/sys/net/ipv4/neigh/outside/app_solicit", "3");
}

void Router::join_as_host(int router_namespace, size_t host, bool isolated) {
  checked(setns(router_namespace, CLONE_NEWNET), "enter the job's network");
  Netlink router;
  enter_new_network();
  write_file("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
  Netlink own;
  own.set_up(loopback_link);
  own.add_veth({"eth0", eth0_link, mac_of(host)},
               {"host" + std::to_string(host), link_to(host), router_mac}, router_namespace);
  connect_host(router, host);
  own.add_address(eth0_link, address_of(host), host_prefix);
  own.add_permanent_neighbour(eth0_link, gateway_address, router_mac);
  own.add_route(isolated ? Route{host_network, host_prefix, eth0_link, gateway_address}
                         : Route{0, 0, eth0_link, gateway_address});
}

void Router::set_connected(size_t host, bool connected) {
  // Each end drops frames for another hardware address, and unlike a link that is down, counts
  // them.
  Netlink& netlink = netlink_.value();
  netlink.set_mac(link_to(host), connected ? router_mac : nobodys_mac);
  netlink.add_permanent_neighbour(link_to(host), address_of(host),
                                  connected ? mac_of(host) : relay_mac);
}

uint64_t Router::packets_of(size_t host) {
  return netlink_.value().packets_of(link_to(host));
}

void Router::serve_outside() {
  if (isolated_) return;
  in_own_thread([this] {
    checked(setns(namespace_.get(), CLONE_NEWNET), "enter the job's network");
    neighbour_requests_.emplace(RTMGRP_NEIGH);
  });
  stop_ = make_pipe();
  relay_ = std::thread([this] {
    try {
      relay_outside();
    } catch (const std::exception& error) {
      dprintf(STDERR_FILENO, "smcluster: hosts cannot reach the outside: %s\n", error.what());
    }
  });
}

/// Closing a packet socket takes the kernel tens of milliseconds, so most jobs never get one.
void Router::relay_outside() {
  Netlink& requests = neighbour_requests_.value();
  do {
    if (wait_for_any({stop_.read.get(), requests.descriptor()}) == 0) return;
  } while (!requests.read_neighbour_request());
  Fd frames;
  in_own_thread([&] {
    checked(setns(namespace_.get(), CLONE_NEWNET), "enter the job's network");
    frames = open_relay_socket();
    Netlink().add_permanent_neighbour(outside_link, gateway_address, relay_mac);
  });
  relay_frames(frames, stop_.read, {gateway_address, dns_address, router_mac});
}

}  // namespace smcluster
