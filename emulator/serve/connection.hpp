#pragma once

#include "emulator/serve/http.hpp"

namespace smcluster::api {

/// Must not throw.
using Handler = std::function<Response(Request&)>;

/// Answers one connection's requests until it ends, is silent for too long, or breaks HTTP's rules.
void serve_connection(int socket, const Handler& handle);

}  // namespace smcluster::api
