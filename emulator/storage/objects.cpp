#include "emulator/storage/objects.hpp"

#include <fcntl.h>

#include <utility>

#include "emulator/record/run_folder.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

void require_readable(const std::string& path, const struct stat& status) {
  static const uid_t user = geteuid();
  // Asking the kernel about every file would double the cost of a listing.
  const mode_t surely = status.st_uid == user ? S_IRUSR : S_IRGRP | S_IROTH;
  if ((status.st_mode & surely) != surely)
    checked(access(path.c_str(), R_OK), "read", path.c_str());
}

void make_parents(const Selection& objects, const fs::path& destination) {
  std::string_view previous;
  for (const Object* object : objects) {
    const std::string_view parent =
        std::string_view(object->key).substr(0, object->key.rfind('/') + 1);
    if (parent != std::exchange(previous, parent)) fs::create_directories(destination / parent);
  }
}

}  // namespace

Selection select_all(const Objects& objects) {
  Selection all;
  all.reserve(objects.size());
  for (const auto& object : objects) all.push_back(&object);
  return all;
}

uint64_t total_size(const Selection& objects) {
  uint64_t size = 0;
  for (const Object* object : objects) size += object->size;
  return size;
}

void list_objects(const fs::path& folder, const std::string& prefix, Objects& objects,
                  const std::function<bool(const std::string&, const struct stat&)>& skip) {
  const std::string root = folder / "";
  walk(folder, Links::follow,
       [&](const std::string& path, const struct stat& status, bool via_link) {
         if (skip && skip(path, status)) return false;
         if (PendingFile::is_pending_name(path.substr(path.rfind('/') + 1))) return false;
         if (S_ISDIR(status.st_mode)) return !RunFolder::is_run(root + path);
         if (S_ISREG(status.st_mode)) {
           objects.push_back({.key = prefix + path,
                              .source = root + path,
                              .size = static_cast<uint64_t>(status.st_size),
                              .executable = (status.st_mode & S_IXUSR) != 0,
                              .via_link = via_link,
                              .modified = status.st_mtime});
           require_readable(objects.back().source, status);
         }
         return false;
       });
}

void copy_objects(const Selection& objects, const fs::path& destination) {
  make_parents(objects, destination);
  const Fd folder = open_file(destination, O_PATH | O_DIRECTORY);
  for (const Object* object : objects) {
    copy_contents(object->source.c_str(), folder.get(), object->key.c_str(),
                  object->executable ? 0755 : 0644);
  }
}

}  // namespace smcluster
