#pragma once

#include <netinet/in.h>

#include <algorithm>
#include <cstring>

namespace smcluster::preload {

/// A copy of an IPv4 or IPv6 socket address that can be read and changed as IPv4.
class SocketAddress {
 public:
  SocketAddress(const sockaddr* address, socklen_t size) {
    if (address == nullptr || size < sizeof(sockaddr_in)) return;
    if (address->sa_family == AF_INET) size_ = sizeof(sockaddr_in);
    if (address->sa_family == AF_INET6 && size >= sizeof(sockaddr_in6))
      size_ = sizeof(sockaddr_in6);
    memcpy(&data_, address, size_);
  }

  bool is_internet() const { return size_ != 0; }
  bool is_ipv6() const { return size_ == sizeof(sockaddr_in6); }
  /// True too for ::, ::1 and mapped addresses.
  bool has_ipv4() const {
    if (!is_ipv6()) return is_internet();
    const in6_addr* address = &data_.v6.sin6_addr;
    return IN6_IS_ADDR_V4MAPPED(address) || IN6_IS_ADDR_UNSPECIFIED(address) ||
           IN6_IS_ADDR_LOOPBACK(address);
  }
  uint32_t ipv4() const {
    if (!is_ipv6()) return ntohl(data_.v4.sin_addr.s_addr);
    if (IN6_IS_ADDR_LOOPBACK(&data_.v6.sin6_addr)) return INADDR_LOOPBACK;
    return ntohl(data_.v6.sin6_addr.s6_addr32[3]);
  }
  void set_ipv4(uint32_t address) {
    if (is_ipv6()) {
      data_.v6.sin6_addr = {};
      data_.v6.sin6_addr.s6_addr32[2] = htonl(0xffff);
      data_.v6.sin6_addr.s6_addr32[3] = htonl(address);
    } else {
      data_.v4.sin_addr.s_addr = htonl(address);
    }
  }
  uint16_t port() const { return ntohs(data_.v4.sin_port); }
  void set_port(uint16_t port) { data_.v4.sin_port = htons(port); }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&data_); }
  socklen_t size() const { return size_; }

 private:
  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
  } data_{};
  socklen_t size_ = 0;
};

}  // namespace smcluster::preload
