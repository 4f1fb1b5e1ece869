#include "emulator/serve/listener.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <thread>

#include "launcher/run/network.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster::api {

Listener::Listener(uint16_t port) : socket_(listen_on(INADDR_LOOPBACK, port)) {}

uint16_t Listener::port() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  checked(getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size),
          "find the port");
  return ntohs(address.sin_port);
}

void Listener::accept(const Handler& handler) {
  Fd connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!connection) return;
  const std::lock_guard lock(mutex_);
  if (open_.size() >= max_connections) {
    constexpr std::string_view busy =
        "HTTP/1.1 503 Too Many Connections\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
    send(connection.get(), busy.data(), busy.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    return;
  }
  open_.insert(connection.get());
  std::thread([this, &handler, socket = std::move(connection)] {
    serve_connection(socket.get(), handler);
    const std::lock_guard closing(mutex_);
    open_.erase(socket.get());
    one_closed_.notify_all();
  }).detach();
}

void Listener::close_connections() {
  std::unique_lock lock(mutex_);
  for (const int socket : open_) shutdown(socket, SHUT_RDWR);
  one_closed_.wait(lock, [this] { return open_.empty(); });
}

}  // namespace smcluster::api
