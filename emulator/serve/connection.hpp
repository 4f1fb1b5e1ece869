#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "emulator/serve/http.hpp"

namespace smcluster::api {

namespace asio = boost::asio;

/// One client's connection. All of it runs on the socket's loop, except the handler.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(asio::ip::tcp::socket socket, const Handler& handler, asio::thread_pool& workers);

  /// Until the client leaves, is silent for too long, or breaks HTTP's rules.
  asio::awaitable<void> answer_requests();
  /// Says that the server is too busy.
  void turn_away();
  void close();

 private:
  class Deadline;

  /// Returns whether the connection can carry another request.
  asio::awaitable<bool> exchange();
  Request describe_request();
  asio::awaitable<size_t> read_body(char* data, size_t size);
  asio::awaitable<void> send_text(std::string_view text);
  asio::awaitable<void> send_file(const Response& response);
  asio::awaitable<void> linger();

  asio::ip::tcp::socket socket_;
  asio::steady_timer silence_;
  const Handler& handler_;
  asio::thread_pool& workers_;
  boost::beast::flat_buffer buffer_;
  std::optional<boost::beast::http::request_parser<boost::beast::http::buffer_body>> parser_;
  bool owes_continue_ = false;
};

}  // namespace smcluster::api
