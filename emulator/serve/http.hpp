#pragma once

#include <functional>
#include <map>
#include <stdexcept>

#include "launcher/support/environment.hpp"

namespace smcluster::api {

using Fields = Environment;

inline constexpr const char* account = "000000000000";
inline constexpr size_t max_document_bytes = size_t{4} << 20;

/// An error in AWS's terms. The service that was addressed decides its format.
class ApiError : public std::runtime_error {
 public:
  ApiError(unsigned http_status, std::string error_code, const std::string& message)
      : std::runtime_error(message), status(http_status), code(std::move(error_code)) {}
  unsigned status;
  std::string code;
  Fields details;  ///< More elements of S3's XML.
};

inline ApiError unknown_operation(const std::string& service, const std::string& operation) {
  return {400, "UnknownOperationException",
          "smcluster does not implement the " + service + " operation " + operation + "."};
}

struct Request {
  std::string method;
  std::string target;  ///< As sent.
  std::string path;    ///< Decoded.
  Fields query;
  Fields headers;  ///< Names are in lower case.
  /// Fills the buffer with the next part of the body; 0 at its end.
  std::function<size_t(char* buffer, size_t size)> read_body;

  std::string header(std::string_view name) const { return value_of(headers, name); }
  /// Throws if it is larger than max_document_bytes.
  std::string whole_body() const;
};

struct Response {
  unsigned status = 200;
  Fields headers;
  std::string body;
  Fd file;  ///< If open, the body is this file's `size` bytes from `offset`.
  uint64_t offset = 0;
  uint64_t size = 0;
};

/// Must not throw.
using Handler = std::function<Response(Request&)>;

/// Fills in `path` and `query` from `target`.
void parse_target(Request& request);
Fields parse_form(std::string_view text);
/// The items NAME.member.1, NAME.member.2 and so on, of AWS's query protocol.
Words listed_in(const Fields& form, const std::string& name);
std::string percent_decode(std::string_view text);
/// As Signature Version 4 does it. `kept` lists more characters that stay as they are.
std::string percent_encode(std::string_view text, std::string_view kept = "");

}  // namespace smcluster::api
