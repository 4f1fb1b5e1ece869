#include "emulator/serve/connection.hpp"

#include <netinet/tcp.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "launcher/support/errors.hpp"

namespace smcluster::api {
namespace {

namespace http = boost::beast::http;
using boost::system::error_code;

constexpr uint32_t max_header_bytes = 16 * 1024;
constexpr timeval silence_limit{30, 0};

/// A blocking socket for Beast. Asio's own would wait for ever instead of honouring a time limit.
struct Stream {
  int socket;

  template <typename Buffers>
  size_t read_some(const Buffers& buffers, error_code& error) {
    const auto buffer = boost::beast::buffers_front(buffers);
    const ssize_t size = TEMP_FAILURE_RETRY(recv(socket, buffer.data(), buffer.size(), 0));
    error = size > 0    ? error_code()
            : size == 0 ? boost::asio::error::eof
                        : error_code(errno, boost::system::system_category());
    return size > 0 ? static_cast<size_t>(size) : 0;
  }

  template <typename Buffers>
  size_t read_some(const Buffers& buffers);  // Beast's concept wants it; nothing calls it.
};

void send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    bytes.remove_prefix(static_cast<size_t>(checked(
        TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL)), "answer")));
  }
}

void send_response(int socket, const Response& response, bool with_body, bool keep_alive) {
  http::response<http::empty_body> head;
  head.result(response.status);
  head.keep_alive(keep_alive);
  for (const auto& [name, value] : response.headers) head.set(name, value);
  if (response.status != 204)
    head.content_length(response.file ? response.size : response.body.size());
  std::ostringstream text;
  text << head.base() << (with_body ? response.body : "");
  send_all(socket, text.str());
  auto offset = static_cast<off_t>(response.offset);
  for (uint64_t left = with_body && response.file ? response.size : 0; left > 0;) {
    const ssize_t sent = checked(
        TEMP_FAILURE_RETRY(sendfile(socket, response.file.get(), &offset, left)), "send an object");
    if (sent == 0) throw std::runtime_error("the object shrank while it was sent");
    left -= static_cast<uint64_t>(sent);
  }
}

class Exchange {
 public:
  Exchange(Stream& stream, boost::beast::flat_buffer& buffer) : stream_(stream), buffer_(buffer) {
    parser_.header_limit(max_header_bytes);
    parser_.body_limit(UINT64_MAX);  // Each operation has its own.
  }

  /// Returns whether the connection can carry another request.
  bool run(const Handler& handle) {
    error_code error;
    http::read_header(stream_, buffer_, parser_, error);
    if (error) {
      const bool is_http_error =
          error.category() == make_error_code(http::error::bad_method).category();
      if (is_http_error && error != http::error::end_of_stream) {
        send_response(stream_.socket,
                      {error == http::error::header_limit ? 431U : 400U, {}, error.message()}, true,
                      false);
      }
      return false;
    }
    Request request = describe();
    const Response response = handle(request);
    const bool keep_alive = parser_.is_done() && parser_.get().keep_alive();
    send_response(stream_.socket, response, request.method != "HEAD", keep_alive);
    return keep_alive;
  }

 private:
  Request describe() {
    const auto& message = parser_.get();
    Request request{std::string(message.method_string()), std::string(message.target())};
    for (const auto& field : message) {
      std::string& value = request.headers[ascii_lower(std::string(field.name_string()))];
      value += (value.empty() ? "" : ",") + std::string(field.value());
    }
    owes_continue_ = ascii_lower(request.header("expect")) == "100-continue";
    request.read_body = [this](char* data, size_t size) { return read_body(data, size); };
    return request;
  }

  size_t read_body(char* data, size_t size) {
    // Only now, so that a refused upload is never sent.
    if (std::exchange(owes_continue_, false))
      send_all(stream_.socket, "HTTP/1.1 100 Continue\r\n\r\n");
    if (parser_.is_done()) return 0;
    auto& body = parser_.get().body();
    body.data = data;
    body.size = size;
    error_code error;
    http::read(stream_, buffer_, parser_, error);
    if (error && error != http::error::need_buffer)
      throw ApiError(400, "IncompleteBody", "The body broke off: " + error.message());
    return size - body.size;
  }

  Stream& stream_;
  boost::beast::flat_buffer& buffer_;
  http::request_parser<http::buffer_body> parser_;
  bool owes_continue_ = false;
};

/// Closing with unread data would reset the connection before the client has read our answer.
void linger(int socket) {
  shutdown(socket, SHUT_WR);
  const timeval briefly{1, 0};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &briefly, sizeof briefly);
  std::array<char, 65536> ignored{};
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (std::chrono::steady_clock::now() < deadline &&
         recv(socket, ignored.data(), ignored.size(), 0) > 0)
    continue;
}

}  // namespace

void serve_connection(int socket, const Handler& handle) {
  const int yes = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket, SOL_SOCKET, direction, &silence_limit, sizeof silence_limit);
  Stream stream{socket};
  boost::beast::flat_buffer buffer(size_t{256} * 1024);
  buffer.reserve(65536);  // Beast reads no more at once than there is room for.
  try {
    while (Exchange(stream, buffer).run(handle)) continue;
  } catch (const std::exception&) {
    return;  // The client has gone, so there is nobody to tell.
  }
  linger(socket);
}

}  // namespace smcluster::api
