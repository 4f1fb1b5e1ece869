#include "emulator/serve/signature.hpp"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <re2/re2.h>

#include "emulator/serve/digest.hpp"

namespace smcluster::api {
namespace {

std::string canonical_request(const Request& request, const Signature& signature,
                              const std::string& payload_hash) {
  std::map<std::string, std::string> encoded;
  for (const auto& [name, value] : request.query)
    encoded[percent_encode(name)] = percent_encode(value);
  encoded.erase("X-Amz-Signature");
  Words query;
  for (const auto& [name, value] : encoded) query.push_back(fmt::format("{}={}", name, value));
  std::string headers;
  for (const auto& name : split(signature.signed_headers, ";")) {
    headers += fmt::format("{}:{}\n", name, join(split(request.header(name), " \t"), " "));
  }
  // Every service but S3 encodes the path a second time.
  const std::string path = request.target.substr(0, request.target.find('?'));
  return join({request.method, signature.service == "s3" ? path : percent_encode(path, "/"),
               join(query, "&"), headers, signature.signed_headers, payload_hash},
              "\n");
}

std::string authorization_in(const Fields& query) {
  return fmt::format("{} Credential={}, SignedHeaders={}, Signature={}",
                     value_of(query, "X-Amz-Algorithm"), value_of(query, "X-Amz-Credential"),
                     value_of(query, "X-Amz-SignedHeaders"), value_of(query, "X-Amz-Signature"));
}

void require_unexpired(const Request& request, const Signature& signature) {
  std::tm signed_at{};
  strptime(signature.time.c_str(), "%Y%m%dT%H%M%SZ", &signed_at);
  const int seconds = parse_number<int>(value_of(request.query, "X-Amz-Expires")).value_or(0);
  if (std::time(nullptr) > timegm(&signed_at) + seconds)
    throw ApiError(403, "AccessDenied", "Request has expired");
}

}  // namespace

Signature read_signature(const Request& request, const Credentials& credentials) {
  static const RE2 form(
      R"(AWS4-HMAC-SHA256 Credential=(\w+)/(\d{8})/([\w-]+)/([\w-]+)/aws4_request, ?)"
      R"(SignedHeaders=([^ ,]+), ?Signature=([0-9a-f]{64}))");
  const bool is_presigned = request.query.contains("X-Amz-Signature");
  Signature signature{
      .is_presigned = is_presigned,
      .time = is_presigned ? value_of(request.query, "X-Amz-Date") : request.header("x-amz-date")};
  const std::string authorization =
      is_presigned ? authorization_in(request.query) : request.header("authorization");
  std::string key_id;
  if (!RE2::FullMatch(authorization, form, &key_id, &signature.date, &signature.region,
                      &signature.service, &signature.signed_headers, &signature.value) ||
      key_id != credentials.key_id) {
    throw ApiError(403, "AccessDenied",
                   "Sign the request, by Signature Version 4, with the credentials that this "
                   "`smcluster serve` made at its start.");
  }
  return signature;
}

void verify_signature(const Request& request, const Signature& signature,
                      const std::string& payload_hash, const Credentials& credentials) {
  const Words scope{signature.date, signature.region, signature.service, "aws4_request"};
  std::string key = "AWS4" + credentials.secret;
  for (const auto& part : scope) key = hmac_sha256(key, part);
  const std::string text =
      join({"AWS4-HMAC-SHA256", signature.time, join(scope, "/"),
            to_hex(digest_of("sha256", canonical_request(request, signature, payload_hash)))},
           "\n");
  const std::string expected = to_hex(hmac_sha256(key, text));
  if (CRYPTO_memcmp(expected.data(), signature.value.data(), expected.size()) != 0) {
    throw ApiError(403, "SignatureDoesNotMatch",
                   "The signature was not made with this server's secret key.");
  }
  if (signature.is_presigned) require_unexpired(request, signature);
}

}  // namespace smcluster::api
