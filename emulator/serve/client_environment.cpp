#include "emulator/serve/client_environment.hpp"

#include <fmt/format.h>

#include "emulator/common/file_tree.hpp"
#include "emulator/guest/protocol.hpp"
#include "emulator/plan/inherited_environment.hpp"

namespace smcluster::api {
Environment client_environment(const Environment& caller, const fs::path& folder, uint16_t port,
                               const Credentials& credentials) {
  write_atomically(folder / "empty", "");
  const std::string region =
      value_of(caller, "AWS_DEFAULT_REGION", value_of(caller, "AWS_REGION", "us-east-1"));
  Environment environment = caller;
  std::erase_if(environment, [](const auto& entry) {
    return entry.first.starts_with("AWS_") || entry.first == "S3_ENDPOINT_URL";
  });
  overlay(environment, no_aws_account(folder / "empty"));
  overlay(environment, bypass_proxy(caller, {}));
  overlay(environment,
          {{"AWS_ENDPOINT_URL", fmt::format("http://127.0.0.1:{}", port)},
           {"AWS_ACCESS_KEY_ID", credentials.key_id},
           {"AWS_SECRET_ACCESS_KEY", credentials.secret},
           {"AWS_DEFAULT_REGION", region},
           {"AWS_REGION", region},
           {endpoint_variable, fmt::format("http://{}:{}@127.0.0.1:{}", credentials.key_id,
                                           credentials.secret, port)}});
  return environment;
}

Environment with_client_hook(Environment environment, const fs::path& hook,
                             const fs::path& storage) {
  if (has_text(hook.native(), ":")) {
    throw std::runtime_error(
        hook.string() +
        " holds a colon, so PYTHONPATH cannot name it; install smcluster elsewhere");
  }
  prepend_path(environment, "PYTHONPATH", hook);
  environment["SMCLUSTER_STORAGE"] = storage;
  return environment;
}

std::string shell_commands(const Environment& from, const Environment& to) {
  std::string text;
  for (const auto& entry : from) {
    if (!to.contains(entry.first) && is_shell_name(entry.first))
      text += fmt::format("unset {}\n", entry.first);
  }
  // The commands may be run in another shell than the caller's, so every setting for AWS is given.
  for (const auto& [name, value] : to) {
    const bool ours = name.starts_with("AWS_") || value != value_of(from, name);
    if (ours) text += fmt::format("export {}={}\n", name, shell_quote(value));
  }
  return text;
}

}  // namespace smcluster::api
