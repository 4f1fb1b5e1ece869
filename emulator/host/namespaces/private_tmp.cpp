#include "emulator/host/namespaces/private_tmp.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "emulator/common/file_tree.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

constexpr off_t largest_copied_file = 1 << 20;

/// Where one overlay cannot cover /tmp, this rebuilds it entry by entry. Nothing of the machine's
/// is ever bound writable.
class PiecewiseTmp {
 public:
  PiecewiseTmp(const fs::path& private_folder, const MountTable& machine)
      : mounts_(machine), machine_("/tmp"), own_(private_folder) {}

  void build() {
    fs::create_directory(memory());
    mount_tmpfs(memory(), "mode=700");
    bind_mount(own_.path() / "tmp", "/tmp");
    show_entries("");
  }

 private:
  fs::path memory() const { return own_.path() / "tmp.memory"; }

  void show_entries(const fs::path& folder) {
    for (const auto& name : names_in(machine_.path() / folder)) {
      try {
        show(folder / name);
      } catch (const std::system_error& error) {
        const bool gone_or_private = error.code() == std::errc::no_such_file_or_directory ||
                                     error.code() == std::errc::permission_denied;
        if (!gone_or_private) throw;
      }
    }
  }

  void show(const fs::path& entry) {
    const fs::path original = machine_.path() / entry;
    const fs::path shown = "/tmp" / entry;
    struct stat status {};
    // A FUSE mount may refuse even this.
    if (lstat(original.c_str(), &status) != 0) return;
    if (S_ISLNK(status.st_mode)) fs::copy_symlink(original, shown);
    if (S_ISDIR(status.st_mode)) show_folder(entry);
    if (!S_ISREG(status.st_mode)) return;
    if (status.st_size <= largest_copied_file) {
      copy_contents(original.c_str(), AT_FDCWD, shown.c_str(), status.st_mode & 0777);
      return;
    }
    write_file(shown, "");
    bind_read_only(original, shown);
  }

  void show_folder(const fs::path& entry) {
    const fs::path original = machine_.path() / entry;
    const fs::path shown = "/tmp" / entry;
    fs::create_directory(shown);
    if (mounts_.has_mounts_below(shown)) return show_entries(entry);
    const std::string number = std::to_string(++overlays_);
    const Overlay on_disk{.lower = original,
                          .upper = own_.path() / "tmp" / entry,
                          .work = own_.path() / "tmp.work" / number};
    if (try_overlay(on_disk, shown)) return;
    // NFS cannot hold an upper layer, nor can a container's own overlay.
    const Overlay in_memory{
        .lower = original, .upper = memory() / number, .work = memory() / ("work-" + number)};
    if (try_overlay(in_memory, shown)) return;
    bind_read_only(original, shown);
  }

  const MountTable& mounts_;
  Held machine_;
  Held own_;
  int overlays_ = 0;
};

}  // namespace

void mount_private_tmp(const fs::path& private_folder, const MountTable& machine) {
  const Overlay whole{
      .lower = "/tmp", .upper = private_folder / "tmp", .work = private_folder / "tmp.work"};
  fs::permissions(whole.upper, fs::perms::all | fs::perms::sticky_bit);
  const bool overlaid = !machine.has_mounts_below("/tmp") && try_overlay(whole, "/tmp");
  if (!overlaid) PiecewiseTmp(private_folder, machine).build();
}

}  // namespace smcluster
