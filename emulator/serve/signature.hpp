#pragma once

#include "emulator/serve/http.hpp"

namespace smcluster::api {

struct Credentials {
  std::string key_id;
  std::string secret;
};

/// What a Signature Version 4 header says, or the query of a presigned URL.
struct Signature {
  bool is_presigned = false;
  std::string time;
  std::string date;
  std::string region;
  std::string service;
  std::string signed_headers;
  std::string value;
};

/// Throws unless the request is signed, and names these credentials.
Signature read_signature(const Request& request, const Credentials& credentials);

/// Throws unless the secret made this signature for this request.
void verify_signature(const Request& request, const Signature& signature,
                      const std::string& payload_hash, const Credentials& credentials);

}  // namespace smcluster::api
