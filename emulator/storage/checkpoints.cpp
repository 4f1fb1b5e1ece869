#include "emulator/storage/checkpoints.hpp"

#include <utility>

namespace smcluster {

CheckpointSync::CheckpointSync(fs::path folder, fs::path store)
    : folder_(std::move(folder)), store_(std::move(store)), stored_(scan()) {}

std::map<std::string, CheckpointSync::Version> CheckpointSync::scan() const {
  std::map<std::string, Version> files;
  walk(folder_, Links::follow, [&](const std::string& path, const struct stat& status, bool) {
    if (S_ISREG(status.st_mode)) {
      files[path] = {status.st_ctim.tv_sec, status.st_ctim.tv_nsec, status.st_size, status.st_ino};
    }
    return true;
  });
  return files;
}

void CheckpointSync::sync() {
  const auto current = scan();
  // New files go first, so that a rotation never leaves the store without a checkpoint.
  for (const auto& [path, version] : current) {
    const auto known = stored_.find(path);
    if (known != stored_.end() && known->second == version) continue;
    try {
      copy_atomically(folder_ / path, store_ / path);
      stored_[path] = version;
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::no_such_file_or_directory) throw;
      return;  // The script is renaming or removing files; the next round sees the result.
    }
  }
  std::erase_if(stored_, [&](const auto& entry) {
    if (current.contains(entry.first)) return false;
    // S3 has no empty folders, and a script that lists checkpoints would trip over one.
    std::error_code not_empty;
    for (fs::path path = entry.first; !path.empty() && fs::remove(store_ / path, not_empty);) {
      path = path.parent_path();
    }
    return true;
  });
}

}  // namespace smcluster
