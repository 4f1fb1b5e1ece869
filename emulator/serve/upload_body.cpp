#include "emulator/serve/upload_body.hpp"

#include "emulator/serve/digest.hpp"

namespace smcluster::api {
namespace {

constexpr uint64_t max_upload_bytes = uint64_t{5} << 30;
constexpr std::string_view checksum_prefix = "x-amz-checksum-";

using Sink = std::function<void(std::string_view)>;

class BodyReader {
 public:
  explicit BodyReader(const Request& request) : request_(request) {}

  /// Returns how many of the bytes were there.
  uint64_t pass(uint64_t size, const Sink& sink) {
    uint64_t passed = 0;
    while (passed < size && fill()) {
      const std::string_view piece = unread_.substr(0, size - passed);
      unread_.remove_prefix(piece.size());
      passed += piece.size();
      sink(piece);
    }
    return passed;
  }

  std::string line() {
    std::string text;
    while (!text.ends_with('\n') && text.size() < 4096 &&
           pass(1, [&](std::string_view byte) { text += byte; }) == 1)
      continue;
    return std::string(trim(text));
  }

 private:
  bool fill() {
    if (unread_.empty())
      unread_ = {buffer_.data(), request_.read_body(buffer_.data(), buffer_.size())};
    return !unread_.empty();
  }

  const Request& request_;
  std::vector<char> buffer_ = std::vector<char>(size_t{128} * 1024);
  std::string_view unread_;
};

/// AWS's own framing inside the body: sized chunks, then trailing headers, which it returns.
Fields read_aws_chunks(BodyReader& reader, const Sink& sink) {
  for (uint64_t size = 1; size > 0;) {
    const std::string head = reader.line();
    const bool has_size =
        std::from_chars(head.data(), head.data() + head.size(), size, 16).ec == std::errc();
    if (!has_size || reader.pass(size, sink) != size || (size > 0 && !reader.line().empty())) {
      throw ApiError(400, "IncompleteBody", "The aws-chunked body is malformed.");
    }
  }
  Fields trailers;
  for (std::string line; trailers.size() < 8 && !(line = reader.line()).empty();) {
    trailers[ascii_lower(line.substr(0, line.find(':')))] = trim(line.substr(line.find(':') + 1));
  }
  return trailers;
}

}  // namespace

Fields receive_upload(const Request& request, PendingFile& file) {
  const auto require_size = [](uint64_t size) {
    if (size > max_upload_bytes)
      throw ApiError(400, "EntityTooLarge", "One request may upload 5 GB; use a multipart upload.");
  };
  require_size(parse_number<uint64_t>(request.header("content-length")).value_or(0));
  const std::string payload_hash = request.header("x-amz-content-sha256");
  Fields claims = request.headers;
  claims.try_emplace(ascii_lower(request.header("x-amz-trailer")));

  std::map<std::string, Digest> digests{{"content-md5", Digest("md5")}};
  if (payload_hash.size() == 64) digests.emplace("payload", Digest("sha256"));
  for (const auto& [name, claim] : claims) {
    const std::string algorithm =
        name.starts_with(checksum_prefix) ? name.substr(checksum_prefix.size()) : "";
    if (!is_one_of(algorithm, {"", "algorithm", "type", "mode"}))
      digests.emplace(name, Digest(algorithm));
  }
  uint64_t size = 0;
  const Sink sink = [&](std::string_view piece) {
    require_size(size += piece.size());
    for (const auto& entry : digests) entry.second.add(piece);
    file.write(piece);
  };
  BodyReader reader(request);
  if (payload_hash.starts_with("STREAMING-")) {
    overlay(claims, read_aws_chunks(reader, sink));
  } else {
    reader.pass(UINT64_MAX, sink);
  }

  Fields answer;
  for (const auto& [name, digest] : digests) {
    const std::string actual = digest.finish();
    const bool matches = name == "payload"
                             ? payload_hash == to_hex(actual)
                             : value_of(claims, name, to_base64(actual)) == to_base64(actual);
    if (!matches)
      throw ApiError(400, "BadDigest", "The body does not match its checksum (" + name + ").");
    if (name == "content-md5") answer["ETag"] = "\"" + to_hex(actual) + "\"";
    if (name.starts_with(checksum_prefix)) answer[name] = to_base64(actual);
  }
  return answer;
}

}  // namespace smcluster::api
