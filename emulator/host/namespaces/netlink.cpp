#include "emulator/host/namespaces/netlink.hpp"

#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>

#include <cstring>

#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

template <typename Header>
void put_header(nlmsghdr* message, const Header& header) {
  std::memcpy(mnl_nlmsg_put_extra_header(message, sizeof header), &header, sizeof header);
}

void put_link_end(nlmsghdr* message, const LinkEnd& end) {
  mnl_attr_put_strz(message, IFLA_IFNAME, end.name.c_str());
  mnl_attr_put(message, IFLA_ADDRESS, end.mac.size(), end.mac.data());
  mnl_attr_put_u32(message, IFLA_MTU, Netlink::mtu);
  // The default is a queue for each CPU, and each costs time to create.
  mnl_attr_put_u32(message, IFLA_NUM_TX_QUEUES, 1);
  mnl_attr_put_u32(message, IFLA_NUM_RX_QUEUES, 1);
}

}  // namespace

Netlink::Netlink(unsigned groups)
    : socket_(mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC), mnl_socket_close) {
  checked(socket_ ? mnl_socket_bind(socket_.get(), groups, MNL_SOCKET_AUTOPID) : -1,
          "open a netlink socket");
}

template <typename Header>
nlmsghdr* Netlink::start(uint16_t type, uint16_t flags, const Header& header) {
  nlmsghdr* message = mnl_nlmsg_put_header(buffer_.data());
  message->nlmsg_type = type;
  message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
  put_header(message, header);
  return message;
}

void Netlink::send(const char* action) {
  const uint32_t size = reinterpret_cast<nlmsghdr*>(buffer_.data())->nlmsg_len;
  checked(mnl_socket_sendto(socket_.get(), buffer_.data(), size), action);
  const ssize_t received =
      checked(mnl_socket_recvfrom(socket_.get(), buffer_.data(), buffer_.size()), action);
  checked(mnl_cb_run(buffer_.data(), static_cast<size_t>(received), 0, 0, nullptr, nullptr),
          action);
}

void Netlink::add_veth(const LinkEnd& near, const LinkEnd& peer, int peer_namespace) {
  nlmsghdr* message =
      start(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL,
            ifinfomsg{.ifi_index = near.index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP});
  put_link_end(message, near);
  nlattr* info = mnl_attr_nest_start(message, IFLA_LINKINFO);
  mnl_attr_put_strz(message, IFLA_INFO_KIND, "veth");
  nlattr* data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
  nlattr* other = mnl_attr_nest_start(message, VETH_INFO_PEER);
  put_header(message, ifinfomsg{.ifi_index = peer.index});
  put_link_end(message, peer);
  if (peer_namespace >= 0)
    mnl_attr_put_u32(message, IFLA_NET_NS_FD, static_cast<uint32_t>(peer_namespace));
  for (nlattr* nest : {other, data, info}) mnl_attr_nest_end(message, nest);
  send("create a veth pair");
}

void Netlink::set_up(int link) {
  start(RTM_NEWLINK, 0, ifinfomsg{.ifi_index = link, .ifi_flags = IFF_UP, .ifi_change = IFF_UP});
  send("switch a network interface on");
}

void Netlink::set_mac(int link, const MacAddress& mac) {
  mnl_attr_put(start(RTM_NEWLINK, 0, ifinfomsg{.ifi_index = link}), IFLA_ADDRESS, mac.size(),
               mac.data());
  send("change a hardware address");
}

uint64_t Netlink::packets_of(int link) {
  const if_stats_msg request{.ifindex = static_cast<uint32_t>(link),
                             .filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64)};
  // The answer stands in for the acknowledgement, and its one attribute is what was asked for.
  nlmsghdr* message = start(RTM_GETSTATS, 0, request);
  message->nlmsg_flags = NLM_F_REQUEST;
  send("count a link's packets");
  const auto* answer =
      static_cast<const nlattr*>(mnl_nlmsg_get_payload_offset(message, sizeof request));
  rtnl_link_stats64 counts{};
  std::memcpy(&counts, mnl_attr_get_payload(answer), sizeof counts);
  return counts.rx_packets + counts.tx_packets;
}

void Netlink::add_address(int link, uint32_t address, uint8_t prefix) {
  nlmsghdr* message =
      start(RTM_NEWADDR, NLM_F_CREATE,
            ifaddrmsg{AF_INET, prefix, 0, RT_SCOPE_UNIVERSE, static_cast<uint32_t>(link)});
  mnl_attr_put_u32(message, IFA_LOCAL, htonl(address));
  mnl_attr_put_u32(message, IFA_FLAGS, IFA_F_NOPREFIXROUTE);
  send("add a network address");
}

void Netlink::add_permanent_neighbour(int link, uint32_t address, const MacAddress& mac) {
  nlmsghdr* message =
      start(RTM_NEWNEIGH, NLM_F_CREATE | NLM_F_REPLACE,
            ndmsg{.ndm_family = AF_INET, .ndm_ifindex = link, .ndm_state = NUD_PERMANENT});
  mnl_attr_put_u32(message, NDA_DST, htonl(address));
  mnl_attr_put(message, NDA_LLADDR, mac.size(), mac.data());
  send("add a neighbour");
}

void Netlink::add_route(const Route& route) {
  const bool direct = route.link != 0 && route.gateway == 0;
  const rtmsg header{
      .rtm_family = AF_INET,
      .rtm_dst_len = route.prefix,
      .rtm_table = RT_TABLE_MAIN,
      .rtm_protocol = RTPROT_STATIC,
      .rtm_scope = static_cast<uint8_t>(direct ? RT_SCOPE_LINK : RT_SCOPE_UNIVERSE),
      .rtm_type = static_cast<uint8_t>(route.link != 0 ? RTN_UNICAST : RTN_UNREACHABLE),
      .rtm_flags = route.gateway != 0 ? RTNH_F_ONLINK : 0U};
  nlmsghdr* message = start(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_REPLACE, header);
  mnl_attr_put_u32(message, RTA_DST, htonl(route.destination));
  if (route.link != 0) mnl_attr_put_u32(message, RTA_OIF, static_cast<uint32_t>(route.link));
  if (route.gateway != 0) mnl_attr_put_u32(message, RTA_GATEWAY, htonl(route.gateway));
  send("add a route");
}

int Netlink::descriptor() const {
  return mnl_socket_get_fd(socket_.get());
}

bool Netlink::read_neighbour_request() {
  if (mnl_socket_recvfrom(socket_.get(), buffer_.data(), buffer_.size()) < 0) {
    return errno == ENOBUFS;  // Announcements were lost, perhaps this one too.
  }
  return reinterpret_cast<nlmsghdr*>(buffer_.data())->nlmsg_type == RTM_GETNEIGH;
}

}  // namespace smcluster
