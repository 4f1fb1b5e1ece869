#include "emulator/host/namespaces/outside.hpp"

#include <dlfcn.h>
#include <netinet/if_ether.h>
#include <poll.h>
#include <slirp/libslirp.h>

#include <chrono>
#include <cstring>
#include <stdexcept>
#include <utility>
#include <vector>

// libslirp 4.9 renames two functions for the sake of Windows, and keeps the old names.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace smcluster {
namespace {

/// Loading libslirp and GLib would slow down every job, and most never use them.
void* slirp_function(const char* name) {
  static void* const library = dlopen("libslirp.so.0", RTLD_NOW);
  if (library == nullptr) throw std::runtime_error("libslirp.so.0 is missing; install libslirp0");
  return dlsym(library, name);
}

#define SLIRP(name)                                       \
  ([] {                                                   \
    static void* const function = slirp_function(#name);  \
    return reinterpret_cast<decltype(&(name))>(function); \
  }())

struct ArpFrame {
  ether_header ethernet;
  ether_arp arp;
};

constexpr std::array<std::pair<int, short>, 5> event_bits{{{SLIRP_POLL_IN, POLLIN},
                                                           {SLIRP_POLL_OUT, POLLOUT},
                                                           {SLIRP_POLL_PRI, POLLPRI},
                                                           {SLIRP_POLL_ERR, POLLERR},
                                                           {SLIRP_POLL_HUP, POLLHUP}}};

struct Relay {
  int frames;
  MacAddress router;
  std::vector<pollfd> watched;
  std::vector<ArpFrame> arp_replies;

  /// Every host is behind the router, so the answer to each ARP request is the same.
  void answer_arp(const void* request) {
    ArpFrame reply{};
    std::memcpy(&reply, request, sizeof reply);
    reply.arp.arp_op = htons(ARPOP_REPLY);
    std::swap(reply.arp.arp_spa, reply.arp.arp_tpa);
    std::memcpy(reply.arp.arp_sha, router.data(), router.size());
    arp_replies.push_back(reply);
  }

  static ssize_t send_frame(const void* frame, size_t size, void* self) {
    auto* relay = static_cast<Relay*>(self);
    const bool arp = size >= sizeof(ArpFrame) &&
                     static_cast<const ether_header*>(frame)->ether_type == htons(ETHERTYPE_ARP);
    if (!arp) return send(relay->frames, frame, size, 0);
    relay->answer_arp(frame);
    return static_cast<ssize_t>(size);
  }

  static int watch(int socket, int events, void* self) {
    auto& watched = static_cast<Relay*>(self)->watched;
    watched.push_back({socket, 0, 0});
    for (const auto& [slirp_bit, poll_bit] : event_bits) {
      if ((events & slirp_bit) != 0)
        watched.back().events = static_cast<short>(watched.back().events | poll_bit);
    }
    return static_cast<int>(watched.size()) - 1;
  }

  static int events_of(int index, void* self) {
    const short happened = static_cast<Relay*>(self)->watched[static_cast<size_t>(index)].revents;
    int events = 0;
    for (const auto& [slirp_bit, poll_bit] : event_bits)
      events |= (happened & poll_bit) != 0 ? slirp_bit : 0;
    return events;
  }
};

SlirpCb callbacks() {
  SlirpCb table{};
  table.send_packet = Relay::send_frame;
  table.guest_error = [](const char*, void*) {};
  table.clock_get_ns = [](void*) -> int64_t {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  };
  table.register_poll_fd = [](int, void*) {};
  table.unregister_poll_fd = [](int, void*) {};
  table.notify = [](void*) {};
  return table;
}

SlirpConfig configuration(const RelayAddresses& addresses) {
  constexpr uint32_t mask = 0xfffffffc;
  SlirpConfig config{};
  config.version = 1;
  config.in_enabled = true;
  config.vnetwork.s_addr = htonl(addresses.machine & mask);
  config.vnetmask.s_addr = htonl(mask);
  config.vhost.s_addr = htonl(addresses.machine);
  config.vnameserver.s_addr = htonl(addresses.dns);
  config.if_mtu = Netlink::mtu;
  config.if_mru = Netlink::mtu;
  return config;
}

}  // namespace

void relay_frames(const Fd& frames, const Fd& stop, const RelayAddresses& addresses) {
  Relay relay{frames.get(), addresses.router};
  const SlirpCb table = callbacks();
  const SlirpConfig config = configuration(addresses);
  const std::unique_ptr<Slirp, void (*)(Slirp*)> slirp(SLIRP(slirp_new)(&config, &table, &relay),
                                                       SLIRP(slirp_cleanup));
  std::vector<uint8_t> frame(65536);
  while (true) {
    relay.watched = {{stop.get(), POLLIN, 0}, {frames.get(), POLLIN, 0}};
    uint32_t timeout = relay.arp_replies.empty() ? 1000 : 0;
    SLIRP(slirp_pollfds_fill)(slirp.get(), &timeout, Relay::watch, &relay);
    const int ready = poll(relay.watched.data(), relay.watched.size(), static_cast<int>(timeout));
    if (relay.watched[0].revents != 0) return;
    for (const ArpFrame& reply : std::exchange(relay.arp_replies, {})) {
      SLIRP(slirp_input)(slirp.get(), reinterpret_cast<const uint8_t*>(&reply), sizeof reply);
    }
    SLIRP(slirp_pollfds_poll)(slirp.get(), ready < 0 ? 1 : 0, Relay::events_of, &relay);
    for (int batch = 0; batch < 64; ++batch) {
      const ssize_t size = recv(frames.get(), frame.data(), frame.size(), MSG_DONTWAIT);
      if (size <= 0) break;
      SLIRP(slirp_input)(slirp.get(), frame.data(), static_cast<int>(size));
    }
  }
}

}  // namespace smcluster
