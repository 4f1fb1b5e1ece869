// Start-up should cost what the number of files costs, not their bytes. So large data is shown in
// place through an overlay, with whiteouts over what the host must not see.

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include <set>
#include <unordered_set>

#include "emulator/isolation/namespaces/mounts.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

// Costs, in the bytes that could be copied in the same time.
constexpr uint64_t cost_of_overlay = 512 << 10;
constexpr uint64_t cost_of_file_on_disk = 32 << 10;
constexpr uint64_t cost_of_file_in_memory = 8 << 10;
constexpr uint64_t cost_of_whiteout = 8 << 10;
/// For all hosts together, in each channel.
constexpr uint64_t memory_limit = 1 << 30;

class Whiteouts {
 public:
  /// Links to one whiteout are cheaper than new ones, until the file system's limit on links.
  void add(const fs::path& path) {
    if (!model_.empty() && link(model_.c_str(), path.c_str()) == 0) return;
    checked(mknod(path.c_str(), S_IFCHR, 0), "hide", path.c_str());
    model_ = path;
  }

 private:
  fs::path model_;
};

bool lies_in_place(const Object& object, const std::string& base) {
  return !object.via_link && object.source.size() == base.size() + object.key.size() &&
         object.source.starts_with(base) && object.source.ends_with(object.key);
}

bool show_in_place(const Staging& channel, const fs::path& upper) {
  const std::string base = channel.base / "";
  std::unordered_set<std::string_view> shown;
  std::set<std::string_view> folders{""};
  Selection elsewhere;
  for (const Object* object : channel.objects) {
    if (!lies_in_place(*object, base)) {
      elsewhere.push_back(object);
      continue;
    }
    const std::string_view key = object->key;
    shown.insert(key);
    for (size_t slash = key.find('/'); slash != std::string_view::npos;
         slash = key.find('/', slash + 1)) {
      shown.insert(key.substr(0, slash));
      folders.insert(key.substr(0, slash + 1));
    }
  }
  Whiteouts whiteouts;
  for (const std::string_view folder : folders) {
    // A folder of the host's own takes new files, whoever owns the original.
    fs::create_directories(upper / folder);
    for (const auto& name : names_in(channel.base / folder)) {
      if (!shown.contains(std::string(folder) + name)) whiteouts.add(upper / folder / name);
    }
  }
  if (!try_overlay(channel.base, upper, channel.destination)) return false;
  copy_objects(elsewhere, channel.destination);
  return true;
}

/// What the script adds, such as an unpacked archive, still goes to disk.
bool show_from_memory(const Staging& channel, const fs::path& work_folder) {
  const fs::path copy = work_folder / "memory";
  fs::create_directories(copy);
  fs::create_directory(work_folder / "upper");
  mount_tmpfs(copy, "mode=755");
  copy_objects(channel.objects, copy);
  return try_overlay(copy, work_folder / "upper", channel.destination);
}

bool show_cheaply(const Staging& channel, const fs::path& work_folder) {
  const uint64_t bytes = total_size(channel.objects);
  const uint64_t count = channel.objects.size();
  if (bytes + count * cost_of_file_on_disk < cost_of_overlay) return false;
  const uint64_t in_memory = bytes + count * cost_of_file_in_memory;
  if (in_memory < (channel.channel_size - count) * cost_of_whiteout &&
      in_memory * channel.host_count < memory_limit) {
    return show_from_memory(channel, work_folder);
  }
  return fs::is_directory(channel.base) && show_in_place(channel, work_folder / "upper");
}

void make_read_only(const fs::path& folder) {
  bind_mount(folder, folder);
  // Flags inherited from the machine are locked, and a remount must repeat them.
  struct statvfs status {};
  checked(statvfs(folder.c_str(), &status), "examine", folder.c_str());
  const unsigned long locked = status.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
  checked(
      mount(nullptr, folder.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | locked, nullptr),
      "make read-only", folder.c_str());
}

}  // namespace

void stage_channel(const Staging& channel, const fs::path& work_folder) {
  if (channel.is_shared_folder) return bind_mount(channel.base, channel.destination);
  if (!show_cheaply(channel, work_folder)) copy_objects(channel.objects, channel.destination);
  if (channel.read_only) make_read_only(channel.destination);
}

}  // namespace smcluster
