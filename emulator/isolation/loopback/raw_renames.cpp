#include "emulator/isolation/loopback/raw_renames.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cstddef>
#include <future>

#include "emulator/preload/shared_state.hpp"

namespace smcluster {
namespace {

constexpr std::string_view prefix = "/opt/ml/";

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
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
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

fs::path real_path(const seccomp_notif& call, size_t index, const std::string& path,
                   const fs::path& opt_ml) {
  if (path.starts_with(prefix)) return opt_ml.string() + "/" + path.substr(prefix.size());
  const auto folder = static_cast<int>(call.data.args[index - 1]);
  return fs::path(folder == AT_FDCWD ? fmt::format("/proc/{}/cwd", call.pid)
                                     : fmt::format("/proc/{}/fd/{}", call.pid, folder)) /
         path;
}

seccomp_notif_resp answer(const seccomp_notif& call, const fs::path& opt_ml) {
  const std::string from = path_argument(call, 1);
  const std::string to = path_argument(call, 3);
  if (!from.starts_with(prefix) && !to.starts_with(prefix))
    return {call.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  const auto flags = static_cast<unsigned>(call.data.nr == SYS_renameat2 ? call.data.args[4] : 0);
  const int result = renameat2(AT_FDCWD, real_path(call, 1, from, opt_ml).c_str(), AT_FDCWD,
                               real_path(call, 3, to, opt_ml).c_str(), flags);
  return {call.id, 0, result == 0 ? 0 : -errno, 0};
}

void serve(const Fd& listener, const fs::path& opt_ml) {
  while (listener) {
    seccomp_notif call{};
    if (ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
      if (errno == EINTR || errno == ENOENT) continue;  // ENOENT: the caller has died.
      return;
    }
    seccomp_notif_resp response = answer(call, opt_ml);
    ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

}  // namespace

void redirect_raw_renames(const fs::path& opt_ml) {
  // The thread starts first, so that the filter does not apply to it.
  std::promise<Fd> listener;
  std::thread([opt_ml, ready = listener.get_future()]() mutable {
    serve(ready.get(), opt_ml);
  }).detach();
  listener.set_value(install_filter());
}

}  // namespace smcluster
