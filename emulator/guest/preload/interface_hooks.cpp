// Shows a loopback host two network interfaces: lo, and an eth0 with its own address.

#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <cstdio>
#include <cstdlib>

#include "emulator/guest/preload/hook.hpp"
#include "emulator/guest/preload/host.hpp"

namespace smcluster::preload {
namespace {

constexpr unsigned eth0_index = 2;
constexpr unsigned eth0_flags = IFF_UP | IFF_RUNNING;
constexpr uint32_t eth0_mask = ~(loopback_block_size - 1);

void set_address(sockaddr& target, uint32_t address) {
  const sockaddr_in value{AF_INET, 0, {htonl(address)}, {}};
  memcpy(&target, &value, sizeof value);
}

int list_interfaces(ifconf& list) {
  std::array<ifreq, 2> entries{};
  snprintf(entries[0].ifr_name, IFNAMSIZ, "lo");
  set_address(entries[0].ifr_addr, INADDR_LOOPBACK);
  snprintf(entries[1].ifr_name, IFNAMSIZ, "eth0");
  set_address(entries[1].ifr_addr, host().address());
  size_t size = sizeof entries;
  if (list.ifc_buf != nullptr) {
    size = std::min(size, static_cast<size_t>(list.ifc_len) / sizeof(ifreq) * sizeof(ifreq));
    memcpy(list.ifc_buf, entries.data(), size);
  }
  list.ifc_len = static_cast<int>(size);
  return 0;
}

bool describe_eth0(unsigned long request, ifreq& answer) {
  if (!equals(answer.ifr_name, "eth0")) return false;
  if (request == SIOCGIFFLAGS) answer.ifr_flags = eth0_flags;
  if (request == SIOCGIFINDEX) answer.ifr_ifindex = eth0_index;
  if (request == SIOCGIFMTU) answer.ifr_mtu = 9001;
  if (request == SIOCGIFADDR) set_address(answer.ifr_addr, host().address());
  if (request == SIOCGIFNETMASK) set_address(answer.ifr_netmask, eth0_mask);
  if (request == SIOCGIFHWADDR) answer.ifr_hwaddr = {ARPHRD_ETHER, {2}};
  return true;
}

bool is_interface_query(unsigned long request) {
  return request == SIOCGIFFLAGS || request == SIOCGIFINDEX || request == SIOCGIFMTU ||
         request == SIOCGIFADDR || request == SIOCGIFNETMASK || request == SIOCGIFHWADDR;
}

}  // namespace

HOOK(int, ioctl, (int descriptor, unsigned long request, void* argument)) {
  if (shares_network()) {
    if (request == SIOCGIFCONF) return list_interfaces(*static_cast<ifconf*>(argument));
    if (is_interface_query(request) && describe_eth0(request, *static_cast<ifreq*>(argument)))
      return 0;
  }
  return NEXT(ioctl)(descriptor, request, argument);
}

HOOK(int, getifaddrs, (ifaddrs * *result)) {
  if (!shares_network()) return NEXT(getifaddrs)(result);
  // One block, because freeifaddrs is one free().
  struct Block {
    std::array<ifaddrs, 2> entries;
    std::array<sockaddr, 4> addresses;
  };
  auto* block = static_cast<Block*>(malloc(sizeof(Block)));
  if (block == nullptr) return -1;
  auto& [lo, eth0] = block->entries;
  auto& [lo_address, lo_mask, address, mask] = block->addresses;
  set_address(lo_address, INADDR_LOOPBACK);
  set_address(lo_mask, IN_CLASSA_NET);
  set_address(address, host().address());
  set_address(mask, eth0_mask);
  lo = {&eth0,  const_cast<char*>("lo"), eth0_flags | IFF_LOOPBACK, &lo_address, &lo_mask, {},
        nullptr};
  eth0 = {nullptr, const_cast<char*>("eth0"), eth0_flags, &address, &mask, {}, nullptr};
  *result = &lo;
  return 0;
}

HOOK(unsigned, if_nametoindex, (const char* name)) {
  return shares_network() && equals(name, "eth0") ? eth0_index : NEXT(if_nametoindex)(name);
}

HOOK(char*, if_indextoname, (unsigned index, char* name)) {
  if (!shares_network() || index != eth0_index) return NEXT(if_indextoname)(index, name);
  return strncpy(name, "eth0", IFNAMSIZ);
}

using NameIndex = struct if_nameindex;

HOOK(NameIndex*, if_nameindex, ()) {
  if (!shares_network()) return NEXT(if_nameindex)();
  auto* list = static_cast<NameIndex*>(calloc(3, sizeof(NameIndex)));
  if (list == nullptr) return nullptr;
  list[0] = {1, strdup("lo")};
  list[1] = {eth0_index, strdup("eth0")};
  return list;
}

}  // namespace smcluster::preload
