#include "emulator/cluster/ssh_setup.hpp"

#include <fmt/format.h>

#include "launcher/contract/names.hpp"
#include "launcher/support/child.hpp"

namespace smcluster {
namespace {

constexpr const char* server_settings = R"(AddressFamily inet
HostKey /etc/ssh/id_ed25519
AuthorizedKeysFile /etc/ssh/id_ed25519.pub
AuthenticationMethods publickey
PermitUserEnvironment yes
PidFile none
StrictModes no
UsePAM no
MaxStartups 4096
)";

// The default key exchange is post-quantum, and costs over 100 ms for each login.
constexpr const char* client_settings = R"(BatchMode yes
IdentityFile ~/.ssh/id_ed25519
StrictHostKeyChecking no
UserKnownHostsFile /dev/null
KexAlgorithms curve25519-sha256
LogLevel ERROR
)";

bool may_use_ssh(const Run& run) {
  if (run.options.dry_run && run.plan.starter != Starter::other_launcher) return false;
  if (run.previews.empty())
    return is_present(sshd_path) && !find_program(run.inherited, {"ssh-keygen"}).empty();
  return std::any_of(run.previews.begin(), run.previews.end(),
                     [](const auto& preview) { return uses_mpi(preview.runner); });
}

}  // namespace

void prepare_ssh(Run& run) {
  run.has_ssh = may_use_ssh(run);
  if (!run.has_ssh) return;
  const fs::path folder = run.scratch / "ssh";
  fs::create_directory(folder);
  write_file(folder / "sshd_config", server_settings, 0600);
  write_file(folder / "config", client_settings, 0600);
  const Words make_key{"ssh-keygen", "-q", "-t",  "ed25519", "-N",
                       "",           "-C", "job", "-f",      folder / "id_ed25519"};
  // With the preload library, since ssh-keygen refuses a user without an account.
  if (capture({make_key, run.inherited}).exit_code != 0) {
    throw std::runtime_error("ssh-keygen could not make the job's key");
  }
}

std::string initial_login_environment(const Run& run, size_t attempt, size_t host) {
  Environment environment = run.ambient_environment(attempt, host);
  const Environment complete = run.host_environment(attempt, host);
  for (const char* name : {"PATH", "PYTHONPATH", variable::python_layers})
    environment[name] = value_of(complete, name);
  std::string text;
  for (const auto& line : to_assignments(environment)) {
    if (!has_text(line, "\n")) text += line + "\n";
  }
  return text;
}

}  // namespace smcluster
