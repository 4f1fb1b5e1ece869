#include "emulator/serve/http_server.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <set>

#include "emulator/serve/connection.hpp"
#include "launcher/run/network.hpp"

namespace smcluster::api {

class HttpServer::Listener {
 public:
  Listener(asio::io_context& loop, uint16_t port)
      : acceptor_(loop, asio::ip::tcp::v4(), listen_on(INADDR_LOOPBACK, port).release()) {}

  uint16_t port() const { return acceptor_.local_endpoint().port(); }

  void start(Handler handler) {
    handler_ = std::move(handler);
    workers_.emplace(worker_count);
    asio::co_spawn(acceptor_.get_executor(), accept_connections(), asio::detached);
  }

  void close() {
    acceptor_.close();
    for (const auto& connection : open_) connection->close();
  }

 private:
  static constexpr size_t max_connections = 256;
  /// An upload holds one for as long as it lasts; the SDKs send ten parts at a time.
  static constexpr size_t worker_count = 64;

  asio::awaitable<void> accept_connections() {
    while (acceptor_.is_open()) {
      boost::system::error_code error;
      asio::ip::tcp::socket socket =
          co_await acceptor_.async_accept(asio::redirect_error(asio::use_awaitable, error));
      if (!error && acceptor_.is_open()) admit(std::move(socket));
    }
  }

  void admit(asio::ip::tcp::socket socket) {
    const auto connection = std::make_shared<Connection>(std::move(socket), handler_, *workers_);
    if (open_.size() >= max_connections) return connection->turn_away();
    open_.insert(connection);
    // What it throws means that the client has gone, so there is nobody to tell.
    asio::co_spawn(acceptor_.get_executor(), connection->answer_requests(),
                   [this, connection](const std::exception_ptr&) { open_.erase(connection); });
  }

  asio::ip::tcp::acceptor acceptor_;
  Handler handler_;
  std::set<std::shared_ptr<Connection>> open_;
  std::optional<asio::thread_pool> workers_;
};

HttpServer::HttpServer(asio::io_context& loop, uint16_t port)
    : listener_(std::make_unique<Listener>(loop, port)) {}

HttpServer::~HttpServer() = default;

uint16_t HttpServer::port() const {
  return listener_->port();
}

void HttpServer::start(Handler handler) {
  listener_->start(std::move(handler));
}

void HttpServer::close() {
  listener_->close();
}

}  // namespace smcluster::api
