#pragma once

#include "emulator/serve/signature.hpp"

namespace smcluster::api {

inline constexpr const char* default_bucket = "sagemaker-smcluster";

/// The caller's environment with every AWS client pointed at the endpoint, and with no way to the
/// caller's account. Writes the files that it names into `folder`.
Environment client_environment(const Environment& caller, const fs::path& folder, uint16_t port,
                               const Credentials& credentials);

/// The shell commands that turn one environment into the other.
std::string shell_commands(const Environment& from, const Environment& to);

}  // namespace smcluster::api
