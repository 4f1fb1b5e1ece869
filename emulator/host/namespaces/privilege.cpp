#include <fmt/format.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>

#include "emulator/host/namespaces/namespaces.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

struct Capabilities {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};

  Capabilities() { checked(syscall(SYS_capget, &header, sets.data()), "read capabilities"); }
};

/// Real root needs no user namespace, and inside one would lose access to other users' files.
bool is_privileged() {
  constexpr unsigned needed = 1U << CAP_SYS_ADMIN | 1U << CAP_NET_ADMIN;
  return geteuid() == 0 && (Capabilities().sets[0].effective & needed) == needed;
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

void set_override_of_permissions(bool allowed) {
  if (geteuid() == 0) return;
  constexpr unsigned overrides = 1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH;
  Capabilities own;
  own.sets[0].effective = own.sets[0].permitted & (allowed ? ~0U : ~overrides);
  checked(syscall(SYS_capset, &own.header, own.sets.data()), "change capabilities");
}

}  // namespace smcluster
