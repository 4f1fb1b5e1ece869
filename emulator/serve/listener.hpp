#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

#include "emulator/serve/connection.hpp"

namespace smcluster::api {

/// Listens on 127.0.0.1, and gives each connection a thread.
class Listener {
 public:
  static constexpr size_t max_connections = 256;

  /// Port 0 takes any free one.
  explicit Listener(uint16_t port);

  uint16_t port() const;
  /// Becomes readable when `accept` has something to do.
  int descriptor() const { return socket_.get(); }
  /// The handler must live until `close_connections` returns.
  void accept(const Handler& handler);
  void close_connections();

 private:
  Fd socket_;
  std::mutex mutex_;
  std::condition_variable one_closed_;
  std::set<int> open_;
};

}  // namespace smcluster::api
