#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace smcluster::api {

/// A hash or checksum of a stream.
class Digest {
 public:
  /// md5, sha1, sha256, sha512, crc32, crc32c or crc64nvme.
  explicit Digest(const std::string& algorithm);

  void add(std::string_view bytes) const { add_(bytes); }
  /// The raw bytes, most significant first. Call it once.
  std::string finish() const { return finish_(); }

 private:
  template <typename Value, typename Step>
  void use_checksum(Value start, Value final_mask, Step step);

  std::function<void(std::string_view)> add_;
  std::function<std::string()> finish_;
};

std::string digest_of(const std::string& algorithm, std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);
std::string to_hex(std::string_view bytes);
std::string from_hex(const std::string& text);
std::string to_base64(std::string_view bytes);

}  // namespace smcluster::api
