#include "emulator/serve/digest.hpp"

#include <isa-l/crc.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <boost/algorithm/hex.hpp>
#include <boost/crc.hpp>
#include <memory>

#include "emulator/serve/http.hpp"

namespace smcluster::api {
namespace {

unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<unsigned char*>(const_cast<char*>(text.data()));
}

template <typename Value>
std::string big_endian(Value value) {
  std::string bytes;
  for (size_t i = sizeof value; i-- > 0;) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

}  // namespace

template <typename Value, typename Step>
void Digest::use_checksum(Value start, Value final_mask, Step step) {
  const auto value = std::make_shared<Value>(start);
  add_ = [value, step](std::string_view bytes) { *value = step(*value, bytes); };
  finish_ = [value, final_mask] { return big_endian<Value>(*value ^ final_mask); };
}

Digest::Digest(const std::string& algorithm) {
  if (algorithm == "crc32") {
    use_checksum(0U, 0U, [](uint32_t crc, std::string_view bytes) {
      return crc32_gzip_refl(crc, bytes_of(bytes), bytes.size());
    });
  } else if (algorithm == "crc32c") {
    use_checksum(~0U, ~0U, [](uint32_t crc, std::string_view bytes) {
      return crc32_iscsi(bytes_of(bytes), static_cast<int>(bytes.size()), crc);
    });
  } else if (algorithm == "crc64nvme") {
    const auto crc = std::make_shared<
        boost::crc_optimal<64, 0xad93d23594c93659, UINT64_MAX, UINT64_MAX, true, true>>();
    add_ = [crc](std::string_view bytes) { crc->process_bytes(bytes.data(), bytes.size()); };
    finish_ = [crc] { return big_endian<uint64_t>(crc->checksum()); };
  } else {
    const std::shared_ptr<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    const EVP_MD* kind = EVP_get_digestbyname(algorithm.c_str());
    if (kind == nullptr || EVP_DigestInit_ex(context.get(), kind, nullptr) != 1) {
      throw ApiError(400, "InvalidRequest", "smcluster does not know the checksum " + algorithm);
    }
    add_ = [context](std::string_view bytes) {
      EVP_DigestUpdate(context.get(), bytes.data(), bytes.size());
    };
    finish_ = [context] {
      std::string result(static_cast<size_t>(EVP_MD_CTX_get_size(context.get())), '\0');
      EVP_DigestFinal_ex(context.get(), bytes_of(result), nullptr);
      return result;
    };
  }
}

std::string digest_of(const std::string& algorithm, std::string_view bytes) {
  const Digest digest(algorithm);
  digest.add(bytes);
  return digest.finish();
}

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
  std::string result(32, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(bytes), bytes.size(),
       bytes_of(result), nullptr);
  return result;
}

std::string to_hex(std::string_view bytes) {
  return boost::algorithm::hex_lower(std::string(bytes));
}

std::string from_hex(const std::string& text) {
  return boost::algorithm::unhex(text);
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(bytes_of(text), bytes_of(bytes), static_cast<int>(bytes.size()));
  return text;
}

}  // namespace smcluster::api
