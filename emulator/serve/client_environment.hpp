#pragma once

#include "emulator/serve/signature.hpp"

namespace smcluster::api {

/// The caller's environment with every AWS client pointed at the endpoint, and with no way to the
/// caller's account. Writes the file that it names into `folder`.
Environment client_environment(const Environment& caller, const fs::path& folder, uint16_t port,
                               const Credentials& credentials);

/// Adds Python's hook, for the clients that ignore those settings. Hosts get it by themselves.
Environment with_client_hook(Environment environment, const fs::path& hook,
                             const fs::path& storage);

/// The shell commands that turn one environment into the other.
std::string shell_commands(const Environment& from, const Environment& to);

}  // namespace smcluster::api
