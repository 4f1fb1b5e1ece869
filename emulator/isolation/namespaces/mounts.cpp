#include "emulator/isolation/namespaces/mounts.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>

#include "launcher/contract/names.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

/// A folder that stays reachable after its path has been covered.
class Held {
 public:
  explicit Held(const fs::path& folder) : descriptor_(open_file(folder, O_PATH)) {}
  /// Also safe in an overlay's options, where commas and colons are not.
  fs::path path() const { return fmt::format("/proc/self/fd/{}", descriptor_.get()); }

 private:
  Fd descriptor_;
};

/// Shows a covered folder's entries again, in the folder that covers it.
void bind_entries(const Held& covered, const fs::path& folder, bool folders_only) {
  for (const auto& name : names_in(covered.path())) {
    const fs::path old = covered.path() / name;
    std::error_code vanished;
    const fs::file_status status = fs::symlink_status(old, vanished);
    if (fs::is_symlink(status)) {
      fs::copy_symlink(old, folder / name, vanished);
    } else if (fs::is_directory(status)
                   ? fs::create_directory(folder / name)
                   : !folders_only && mknod((folder / name).c_str(), S_IFREG | 0644, 0) == 0) {
      mount(old.c_str(), (folder / name).c_str(), nullptr, MS_BIND | MS_REC, nullptr);
    }
  }
}

void mount_opt_ml(const Held& own) {
  if (!is_present(opt_ml::root)) {
    // Only the real root could make a mount point in /opt, and it would outlive the run.
    const Held opt("/opt");
    mount_tmpfs("/opt", "mode=755");
    bind_entries(opt, "/opt", false);
    fs::create_directory(opt_ml::root);
  }
  bind_mount(own.path(), opt_ml::root);
}

/// The machine's files stay readable, and writes stay the host's own.
void mount_tmp(const fs::path& own) {
  fs::create_directory(own);
  fs::permissions(own, fs::perms::all | fs::perms::sticky_bit);
  if (try_overlay("/tmp", own, "/tmp")) return;
  const Held tmp("/tmp");
  bind_mount(own, "/tmp");
  bind_entries(tmp, "/tmp", true);
}

/// For /sys/class/net. Containers often forbid it; the machine's list then stays.
void mount_sys() {
  const char* cgroups = "/sys/fs/cgroup";
  if (!is_present(cgroups)) return;
  const Held old(cgroups);
  if (mount("sysfs", "/sys", "sysfs", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) != 0)
    return;
  bind_mount(old.path(), cgroups);
}

bool gets_covered(const fs::path& folder) {
  return folder.string().starts_with("/tmp/") || folder.string().starts_with("/dev/shm/");
}

}  // namespace

void make_mounts_private() {
  checked(unshare(CLONE_NEWNS), "create a mount namespace");
  checked(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "make mounts private");
}

void mount_proc() {
  checked(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr), "mount /proc");
}

void bind_mount(const fs::path& from, const fs::path& to) {
  if (mount(from.c_str(), to.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0) return;
  if (errno == ENOSPC)
    throw std::runtime_error("cannot add more mounts; raise the sysctl fs.mount-max");
  throw_errno("mount " + to.string());
}

void mount_tmpfs(const fs::path& folder, const char* options) {
  checked(mount("tmpfs", folder.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, options), "mount",
          folder.c_str());
}

bool try_overlay(const fs::path& lower, const fs::path& upper, const fs::path& target) {
  const fs::path work = upper.string() + ".work";
  fs::create_directory(work);
  const Held lower_layer(lower);
  const Held upper_layer(upper);
  const Held work_folder(work);
  // Without `volatile`, each unmount would sync the whole disk.
  const std::string options = fmt::format("lowerdir={},upperdir={},workdir={},userxattr,volatile",
                                          lower_layer.path().string(), upper_layer.path().string(),
                                          work_folder.path().string());
  return mount("overlay", target.c_str(), "overlay", 0, options.c_str()) == 0;
}

void build_host_mounts(const HostView& view, const fs::path& network_folder) {
  make_mounts_private();
  mount_proc();
  mount_sys();
  for (size_t i = 0; i < view.channels.size(); ++i) {
    stage_channel(view.channels[i], view.private_folder / ("channel-" + std::to_string(i)));
  }
  for (const char* name : {"hosts", "resolv.conf"}) {
    if (is_present(fs::path("/etc") / name))
      bind_mount(network_folder / name, fs::path("/etc") / name);
  }
  // nscd would answer from the machine's own network.
  if (is_present("/run/nscd")) mount_tmpfs("/run/nscd", "");

  const Held own(view.opt_ml);
  std::vector<std::pair<fs::path, Held>> shared;
  for (const auto& folder : view.shared_folders) {
    if (gets_covered(folder) && is_present(folder)) shared.emplace_back(folder, Held(folder));
  }
  mount_tmp(view.private_folder / "tmp");
  if (is_present("/dev/shm")) mount_tmpfs("/dev/shm", "mode=1777");
  for (const auto& [folder, held] : shared) {
    fs::create_directories(folder);
    bind_mount(held.path(), folder);
  }
  mount_opt_ml(own);
}

}  // namespace smcluster
