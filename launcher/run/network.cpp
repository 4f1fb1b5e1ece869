#include "launcher/run/network.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>

#include <array>
#include <cstring>
#include <thread>

#include "launcher/run/reporter.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

using namespace std::chrono_literals;

/// AWS waits 15 minutes.
constexpr auto dns_limit = 60s;

Fd tcp_socket() {
  return Fd(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket"));
}

bool resolves(const std::string& host) {
  return gethostbyname(host.c_str()) != nullptr;
}

}  // namespace

bool retry(std::chrono::seconds limit, const std::function<bool()>& attempt) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (auto pause = 1ms; !attempt(); pause = std::min(pause * 2, 100ms)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

std::optional<std::string> wait_for_dns(const Words& hosts) {
  for (const auto& host : hosts) {
    if (resolves(host)) continue;
    say("waiting for the name " + host + " to resolve");
    if (!retry(dns_limit, [&] { return resolves(host); })) return host;
  }
  return std::nullopt;
}

Fd try_connect(const std::string& host, uint16_t port) {
  const hostent* entry = gethostbyname(host.c_str());
  if (entry == nullptr) return {};
  sockaddr_in address{AF_INET, htons(port), {}, {}};
  std::memcpy(&address.sin_addr, entry->h_addr_list[0], sizeof address.sin_addr);
  Fd connection = tcp_socket();
  if (connect(connection.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return {};
  return connection;
}

Fd listen_on(uint32_t address, uint16_t port) {
  Fd listener = tcp_socket();
  const int yes = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  sockaddr_in local{AF_INET, htons(port), {htonl(address)}, {}};
  checked(bind(listener.get(), reinterpret_cast<sockaddr*>(&local), sizeof local), "listen on port",
          std::to_string(port).c_str());
  checked(listen(listener.get(), SOMAXCONN), "listen");
  return listener;
}

void wait_until_closed(const std::string& host, uint16_t port) {
  // A server may drop an idle connection and live on, so only a refusal counts.
  while (const Fd connection = try_connect(host, port)) {
    std::array<char, 512> ignored{};
    while (TEMP_FAILURE_RETRY(read(connection.get(), ignored.data(), ignored.size())) > 0) continue;
  }
}

size_t wait_for_any(const std::vector<int>& descriptors) {
  std::vector<pollfd> watched;
  watched.reserve(descriptors.size());
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  checked(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)), "wait for an event");
  size_t index = 0;
  while (watched[index].revents == 0) ++index;
  return index;
}

}  // namespace smcluster
