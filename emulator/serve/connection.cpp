#include "emulator/serve/connection.hpp"

#include <sys/sendfile.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

#include "launcher/support/errors.hpp"

namespace smcluster::api {
namespace {

namespace http = boost::beast::http;
using boost::system::error_code;

constexpr uint32_t max_header_bytes = 16 * 1024;
constexpr std::chrono::seconds silence_limit{30};

std::string head_of(const Response& response, bool keep_alive) {
  http::response<http::empty_body> head;
  head.result(response.status);
  head.keep_alive(keep_alive);
  for (const auto& [name, value] : response.headers) head.set(name, value);
  if (response.status != 204 && response.status != 304)
    head.content_length(response.file ? response.size : response.body.size());
  std::ostringstream text;
  text << head.base();
  return text.str();
}

/// Empty if the client has only left.
std::string answer_to_broken_header(error_code error) {
  const bool breaks_http = error.category() == make_error_code(http::error::bad_method).category();
  if (!breaks_http || error == http::error::end_of_stream) return {};
  const Response response{.status = error == http::error::header_limit ? 431U : 400U,
                          .body = error.message()};
  return head_of(response, false) + response.body;
}

asio::awaitable<Response> call(const Handler& handler, Request& request) {
  co_return handler(request);
}

}  // namespace

/// Closes the connection, unless it goes out of scope in time.
class Connection::Deadline {
 public:
  Deadline(Connection& connection, std::chrono::seconds limit) : timer_(connection.silence_) {
    timer_.expires_after(limit);
    timer_.async_wait([self = connection.shared_from_this()](error_code cancelled) {
      if (!cancelled) self->close();
    });
  }
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline() { timer_.cancel(); }  // NOLINT(bugprone-exception-escape): it never fails.

 private:
  asio::steady_timer& timer_;
};

Connection::Connection(asio::ip::tcp::socket socket, const Handler& handler,
                       asio::thread_pool& workers)
    : socket_(std::move(socket)),
      silence_(socket_.get_executor()),
      handler_(handler),
      workers_(workers) {}

void Connection::close() {
  error_code ignored;
  socket_.close(ignored);
}

void Connection::turn_away() {
  const std::string busy = head_of({.status = 503}, false);
  error_code ignored;
  socket_.write_some(asio::buffer(busy), ignored);  // A new socket has room for it.
}

asio::awaitable<void> Connection::answer_requests() {
  socket_.set_option(asio::ip::tcp::no_delay(true));
  socket_.native_non_blocking(true);
  buffer_.reserve(65536);  // Beast reads no more at once than there is room for.
  bool is_reusable = true;
  while (is_reusable) is_reusable = co_await exchange();
  co_await linger();
}

asio::awaitable<bool> Connection::exchange() {
  auto& parser = parser_.emplace();
  parser.header_limit(max_header_bytes);
  parser.body_limit(UINT64_MAX);  // Each operation has its own.
  error_code error;
  {
    const Deadline deadline(*this, silence_limit);
    co_await http::async_read_header(socket_, buffer_, parser,
                                     asio::redirect_error(asio::use_awaitable, error));
  }
  if (error) {
    const std::string answer = answer_to_broken_header(error);
    co_await send_text(answer);
    co_return false;
  }
  Request request = describe_request();
  const Response response =
      co_await asio::co_spawn(workers_, call(handler_, request), asio::use_awaitable);
  const bool keep_alive = parser.is_done() && parser.get().keep_alive();
  const bool with_body = request.method != "HEAD";
  const std::string text = head_of(response, keep_alive) + (with_body ? response.body : "");
  co_await send_text(text);
  if (with_body && response.file) co_await send_file(response);
  co_return keep_alive;
}

Request Connection::describe_request() {
  const auto& message = parser_->get();
  Request request{.method = std::string(message.method_string()),
                  .target = std::string(message.target())};
  for (const auto& field : message) {
    std::string& value = request.headers[ascii_lower(std::string(field.name_string()))];
    value += (value.empty() ? "" : ",") + std::string(field.value());
  }
  owes_continue_ = ascii_lower(request.header("expect")) == "100-continue";
  // The handler's thread waits while the loop reads.
  request.read_body = [this, loop = socket_.get_executor()](char* data, size_t size) {
    return asio::co_spawn(loop, read_body(data, size), asio::use_future).get();
  };
  return request;
}

asio::awaitable<size_t> Connection::read_body(char* data, size_t size) {
  // Only now, so that a refused upload is never sent.
  if (owes_continue_) co_await send_text("HTTP/1.1 100 Continue\r\n\r\n");
  owes_continue_ = false;
  if (parser_->is_done()) co_return 0;
  auto& body = parser_->get().body();
  body.data = data;
  body.size = size;
  error_code error;
  const Deadline deadline(*this, silence_limit);
  co_await http::async_read(socket_, buffer_, *parser_,
                            asio::redirect_error(asio::use_awaitable, error));
  if (error && error != http::error::need_buffer)
    throw ApiError(400, "IncompleteBody", "The body broke off: " + error.message());
  co_return size - body.size;
}

asio::awaitable<void> Connection::send_text(std::string_view text) {
  const Deadline deadline(*this, silence_limit);
  co_await asio::async_write(socket_, asio::buffer(text), asio::use_awaitable);
}

asio::awaitable<void> Connection::send_file(const Response& response) {
  auto offset = static_cast<off_t>(response.offset);
  for (uint64_t left = response.size; left > 0;) {
    const Deadline deadline(*this, silence_limit);
    co_await socket_.async_wait(asio::socket_base::wait_write, asio::use_awaitable);
    const ssize_t sent = sendfile(socket_.native_handle(), response.file.get(), &offset, left);
    if (sent < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (sent == 0) throw std::runtime_error("the object shrank while it was sent");
    left -= static_cast<uint64_t>(checked(sent, "send an object"));
  }
}

/// Closing with unread data would reset the connection before the client has read our answer.
asio::awaitable<void> Connection::linger() {
  socket_.shutdown(asio::socket_base::shutdown_send);
  const Deadline deadline(*this, std::chrono::seconds(2));
  buffer_.clear();
  error_code end;
  while (!end) {
    co_await socket_.async_read_some(buffer_.prepare(65536),
                                     asio::redirect_error(asio::use_awaitable, end));
  }
}

}  // namespace smcluster::api
