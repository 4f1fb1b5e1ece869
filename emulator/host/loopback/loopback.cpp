#include "emulator/host/loopback/loopback.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <csignal>
#include <random>

#include "emulator/guest/protocol.hpp"
#include "emulator/host/host_files.hpp"
#include "emulator/host/processes.hpp"
#include "emulator/host/raw_renames.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

/// The machine's loopback is always there, and the preload library answers the names.
class LoopbackNetwork final : public Network {
 public:
  explicit LoopbackNetwork(int claim) : claim_(claim) {}

  int descriptor() const override { return claim_; }
  void hosts_ready(const std::vector<pid_t>& /*inits*/) override {}
  void add_name(const HostSpec& /*host*/) override {}
  void set_connected(size_t /*host*/, bool /*connected*/) override { refuse(); }
  uint64_t packets_of(size_t /*host*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw std::logic_error("a loopback host has no link"); }

  int claim_;
};

class LoopbackIsolation final : public Isolation {
 public:
  /// An abstract socket's name claims a block of addresses. The kernel frees it with the job's
  /// last process, and it has the same scope as the addresses: the network namespace.
  LoopbackIsolation()
      : claim_(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket")) {
    constexpr uint32_t first_block = 127U << 24U | 16U << 16U;  // Clear of 127.0.0.53 and its kin.
    constexpr uint32_t block_count = (255U - 16U) * 65536 / loopback_block_size;
    // A random start avoids the ports that the previous job left in TIME_WAIT.
    const uint32_t start = std::random_device()() % block_count;
    for (uint32_t tried = 0; tried < block_count; ++tried) {
      block_ = first_block + (start + tried) % block_count * loopback_block_size;
      sockaddr_un name{AF_UNIX, {}};
      ("smcluster/" + address_text(block_)).copy(&name.sun_path[1], sizeof name.sun_path - 1);
      if (bind(claim_.get(), reinterpret_cast<sockaddr*>(&name), sizeof name) == 0) return;
    }
    throw_errno("claim a block of loopback addresses");
  }

  IsolationTraits traits() const override {
    return {.name = "loopback",
            .first_address = block_ + 1,
            .machine_address = block_ + loopback_block_size - 2,
            .port_shift = privileged_port_shift};
  }

  std::unique_ptr<Network> open_network(const HostSpec& /*any_host*/) override {
    return std::make_unique<LoopbackNetwork>(claim_.get());
  }

  int clone_flags() const override { return 0; }

  void enter(const HostSpec& host, int /*network*/) const override {
    // Orphans come to the init instead of escaping, even those that started a new session.
    checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt a host's orphans");
    redirect_raw_renames(host.redirected);
    for (const auto& channel : channels_to_stage(host)) {
      const fs::path destination = host.data_folder() / channel.data->channel.name;
      if (channel.data->is_shared_folder()) {
        fs::remove(destination);
        fs::create_directory_symlink(channel.data->base, destination);
      } else {
        copy_objects(channel.objects(), destination);
      }
    }
  }

  void end_processes() const override {
    while (true) {
      pid_t reaped = 0;
      while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) continue;
      if (reaped < 0) return;  // No child is left, so no descendant either.
      bool killed_child = false;
      for (const auto& process : process_trees({getpid()})) {
        if (process.pid == getpid() || kill(process.pid, SIGKILL) != 0) continue;
        killed_child = killed_child || process.parent == getpid();
      }
      if (!killed_child) return;  // What is left belongs to another user, as after sudo.
      wait(nullptr);
    }
  }

 private:
  Fd claim_;
  uint32_t block_ = 0;
};

}  // namespace

std::unique_ptr<Isolation> make_loopback_isolation() {
  return std::make_unique<LoopbackIsolation>();
}

}  // namespace smcluster
