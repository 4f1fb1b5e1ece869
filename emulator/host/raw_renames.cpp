#include "emulator/host/raw_renames.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cstddef>
#include <future>

#include "emulator/guest/protocol.hpp"

namespace smcluster {
namespace {

/// Not open, with errno set, where the kernel refuses.
Fd install_filter() {
  // The preload library marks its own calls, which need no help, in an argument that is not used.
  std::array<sock_filter, 7> steps{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat2, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[5])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, already_redirected, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  sock_fprog program{steps.size(), steps.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return {};
  const unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  return Fd(static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program)));
}

/// Empty if the caller's memory cannot be read.
std::string path_argument(const seccomp_notif& call, size_t index) {
  const Fd memory(open(fmt::format("/proc/{}/mem", call.pid).c_str(), O_RDONLY | O_CLOEXEC));
  PathText text{};
  const ssize_t size =
      pread(memory.get(), text.data(), text.size() - 1, static_cast<off_t>(call.data.args[index]));
  return size > 0 ? text.data() : "";
}

/// Reaches a relative path from the caller's folder instead of this process's.
fs::path from_callers_folder(const seccomp_notif& call, size_t index, const fs::path& path) {
  const auto folder = static_cast<int>(call.data.args[index - 1]);
  return fs::path(folder == AT_FDCWD ? fmt::format("/proc/{}/cwd", call.pid)
                                     : fmt::format("/proc/{}/fd/{}", call.pid, folder)) /
         path;
}

seccomp_notif_resp answer(const seccomp_notif& call, const PathMap& paths) {
  const fs::path from = path_argument(call, 1);
  const fs::path to = path_argument(call, 3);
  const fs::path real_from = paths.is_own(from) ? from : paths.to_machine(from);
  const fs::path real_to = paths.is_own(to) ? to : paths.to_machine(to);
  if (real_from == from && real_to == to) return {call.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  const auto flags = static_cast<unsigned>(call.data.nr == SYS_renameat2 ? call.data.args[4] : 0);
  const int result = renameat2(AT_FDCWD, from_callers_folder(call, 1, real_from).c_str(), AT_FDCWD,
                               from_callers_folder(call, 3, real_to).c_str(), flags);
  return {call.id, 0, result == 0 ? 0 : -errno, 0};
}

/// Why the kernel offers no listener; empty if it does. A filter binds only the thread that asks.
std::string obstacle() {
  const auto ask = [] { return install_filter() ? 0 : errno; };
  const int error = std::async(std::launch::async, ask).get();
  if (error == 0) return {};
  return fmt::format("this machine allows no seccomp listener ({})",
                     std::generic_category().message(error));
}

constexpr const char* seccomp_remedy =
    "Use --isolation namespaces with the default checkpoint folder, or a machine that allows "
    "seccomp listeners, as Docker's default profile does.";

void serve(const Fd& listener, const PathMap& paths) {
  while (listener) {
    seccomp_notif call{};
    if (ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
      if (errno == EINTR || errno == ENOENT) continue;  // ENOENT: the caller has died.
      return;
    }
    seccomp_notif_resp response = answer(call, paths);
    ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

}  // namespace

void require_safe_raw_renames(const PathMap& redirected) {
  for (const auto& folder : redirected.folders()) {
    const std::string cause = is_present(folder.seen_as) ? obstacle() : "";
    if (cause.empty()) continue;
    throw std::runtime_error(
        fmt::format("a host could rename files in this machine's own {}, because {}. {}",
                    folder.seen_as, cause, seccomp_remedy));
  }
}

void redirect_raw_renames(const PathMap& redirected) {
  // The thread starts first, so that the filter does not apply to it.
  std::promise<Fd> promised;
  std::thread([redirected, ready = promised.get_future()]() mutable {
    serve(ready.get(), redirected);
  }).detach();
  Fd listener = install_filter();
  const bool listens = static_cast<bool>(listener);
  promised.set_value(std::move(listener));
  if (!listens) require_safe_raw_renames(redirected);
}

std::string explain_failed_raw_rename(std::string_view log) {
  // Rust's words for ENOENT.
  const std::string cause = has_text(log, "(os error 2)") ? obstacle() : "";
  if (cause.empty()) return {};
  return fmt::format(
      "smcluster could not redirect a rename by a library such as safetensors, because {}. {}",
      cause, seccomp_remedy);
}

}  // namespace smcluster
