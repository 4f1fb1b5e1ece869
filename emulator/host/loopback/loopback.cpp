#include "emulator/host/loopback/loopback.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <csignal>
#include <random>

#include "emulator/guest/protocol.hpp"
#include "emulator/host/loopback/raw_renames.hpp"
#include "emulator/host/processes.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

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

  bool is_loopback() const override { return true; }
  uint32_t first_address() const override { return block_ + 1; }
  uint32_t machine_address() const override { return block_ + loopback_block_size - 2; }
  pid_t fork_host() override { return checked(fork(), "start a host"); }
  int inherited_descriptor() const override { return claim_.get(); }

  void enter(const HostView& view) override {
    // Orphans come to the init instead of escaping, even those that started a new session.
    checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt a host's orphans");
    fs::create_directory(view.private_folder / "tmp");
    redirect_raw_renames(view.redirected);
    for (const auto& channel : view.channels) {
      if (channel.is_shared_folder) {
        fs::remove(channel.destination);
        fs::create_directory_symlink(channel.base, channel.destination);
      } else {
        copy_objects(channel.objects, channel.destination);
      }
    }
  }

  void end_processes() override {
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

  // The machine's loopback is always there, and the preload library answers the names.
  void open_network(const NetworkPlan& /*plan*/) override {}
  void hosts_ready(const std::vector<pid_t>& /*inits*/) override {}
  void add_name(size_t /*host*/, const std::string& /*name*/) override {}
  void close_network() override {}
  uint64_t packets_of(size_t /*host*/) override { return 0; }
  void set_connected(size_t /*host*/, bool /*connected*/) override {
    throw std::logic_error("loopback isolation cannot cut a host off");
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
