#pragma once

#include <boost/asio/io_context.hpp>
#include <memory>

#include "emulator/serve/http.hpp"

namespace smcluster::api {

/// Listens on 127.0.0.1. The loop does all reading and writing; handlers, which wait for disks and
/// runs, have a pool of threads.
class HttpServer {
 public:
  /// Port 0 takes any free one.
  HttpServer(boost::asio::io_context& loop, uint16_t port);
  ~HttpServer();

  uint16_t port() const;
  void start(Handler handler);
  /// Drops every connection. The loop runs out of work once their handlers have returned.
  void close();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace smcluster::api
