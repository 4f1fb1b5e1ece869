#include <fmt/core.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "emulator/isolation/namespaces/mounts.hpp"
#include "emulator/isolation/namespaces/namespaces.hpp"
#include "emulator/isolation/namespaces/router.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

/// Real root needs no user namespace, and inside one would lose access to other users' files.
bool is_privileged() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  constexpr unsigned needed = 1U << CAP_SYS_ADMIN | 1U << CAP_NET_ADMIN;
  return geteuid() == 0 && syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[0].effective & needed) == needed;
}

bool sysctl_is(const char* name, std::string_view value) {
  const fs::path file = fs::path("/proc/sys") / name;
  return access(file.c_str(), R_OK) == 0 && trim(read_file(file)) == value;
}

std::string remedy() {
  if (sysctl_is("kernel/apparmor_restrict_unprivileged_userns", "1")) {
    return "AppArmor restricts user namespaces, as Ubuntu does from 24.04. Root can lift that with "
           "`sysctl kernel.apparmor_restrict_unprivileged_userns=0`.";
  }
  if (sysctl_is("kernel/unprivileged_userns_clone", "0")) {
    return "Root can allow user namespaces with `sysctl kernel.unprivileged_userns_clone=1`.";
  }
  if (sysctl_is("user/max_user_namespaces", "0")) {
    return "Root can allow user namespaces with `sysctl user.max_user_namespaces=10000`.";
  }
  return "A container needs --privileged for them, and the kernel needs its veth module.";
}

void try_steps_of_a_host() {
  make_mounts_private();
  mount_proc();
  checked(unshare(CLONE_NEWNET), "create a network namespace");
  Router::try_link();
}

/// Runs the step and exits; a failure's text goes to the pipe.
[[noreturn]] void finish_probe(const Fd& report, void (*step)()) {
  try {
    step();
    _exit(0);
  } catch (const std::exception& error) {
    dprintf(report.get(), "%s", error.what());
    _exit(1);
  }
}

}  // namespace

void become_privileged() {
  if (is_privileged()) return;
  // The caller keeps its own ids: files stay its own, and the hosts' programs get no capabilities.
  const uid_t user = geteuid();
  const gid_t group = getegid();
  checked(unshare(CLONE_NEWUSER), "create a user namespace");
  write_file("/proc/self/setgroups", "deny");
  write_file("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
  write_file("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
}

pid_t fork_into_namespaces() {
  // unshare(CLONE_NEWPID) and fork() would serve for the first host only.
  const long flags = CLONE_NEWPID | CLONE_NEWUTS | CLONE_NEWIPC | SIGCHLD;
  const auto pid = static_cast<pid_t>(syscall(SYS_clone, flags, 0, 0, 0, 0));
  if (pid < 0 && errno == ENOSPC) {
    throw std::runtime_error(
        "cannot create more namespaces; raise the user.max_*_namespaces sysctls");
  }
  return checked(pid, "create a host's namespaces");
}

std::string find_namespace_obstacle() {
  static Pipe report;
  report = make_pipe();
  const pid_t probe = checked(fork(), "start a process");
  if (probe == 0) {
    finish_probe(report.write, [] {
      become_privileged();
      if (fork_into_namespaces() == 0) finish_probe(report.write, try_steps_of_a_host);
      int status = 0;
      wait(&status);
      _exit(status == 0 ? 0 : 1);
    });
  }
  report.write.reset();
  const std::string failure = read_all(report.read.get(), "the probe's result");
  report.read.reset();
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(probe, &status, 0));
  if (status == 0) return {};
  return fmt::format("{}. {}", failure.empty() ? "the kernel killed the attempt" : failure,
                     remedy());
}

}  // namespace smcluster
