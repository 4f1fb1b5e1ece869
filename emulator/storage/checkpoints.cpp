#include "emulator/storage/checkpoints.hpp"

#include <utility>

#include "emulator/storage/locations.hpp"

namespace smcluster {

CheckpointSync::CheckpointSync(fs::path folder, fs::path opt_ml, fs::path store)
    : folder_(std::move(folder)), opt_ml_(std::move(opt_ml)), store_(std::move(store)) {
  scan(folder_, "", 0, stored_);
}

/// S3 has no links, so a link is stored as what the host sees behind it.
void CheckpointSync::scan(const fs::path& source, const std::string& key, int links_followed,
                          Files& files) const {
  constexpr int max_links = 8;
  struct stat status {};
  if (lstat(source.c_str(), &status) != 0) return;
  if (S_ISREG(status.st_mode) && !key.empty()) {
    files[key] = {source,
                  {status.st_ctim.tv_sec, status.st_ctim.tv_nsec, status.st_size, status.st_ino}};
  } else if (S_ISDIR(status.st_mode)) {
    for (const auto& name : names_in(source))
      scan(source / name, fs::path(key) / name, links_followed, files);
  } else if (S_ISLNK(status.st_mode) && links_followed < max_links) {
    std::error_code vanished;
    const std::string text = fs::read_symlink(source, vanished);
    const bool in_host = text.starts_with("/opt/ml/") && !text.starts_with(opt_ml_.string());
    const fs::path target = in_host ? opt_ml_ / text.substr(8) : source.parent_path() / text;
    if (!is_inside(source.parent_path(), target)) scan(target, key, links_followed + 1, files);
  }
}

void CheckpointSync::sync() {
  Files current;
  scan(folder_, "", 0, current);
  // New files go first, so that a rotation never leaves the store without a checkpoint.
  for (const auto& [key, file] : current) {
    const auto known = stored_.find(key);
    if (known != stored_.end() && known->second.version == file.version) continue;
    // If the script is renaming or removing files, the next round sees the result.
    if (!is_present(file.source)) return;
    store(key, file, current);
  }
  remove_stale(current);
}

void CheckpointSync::store(const std::string& key, const File& file, const Files& current) {
  for (const bool is_last_try : {false, true}) {
    try {
      copy_atomically(file.source, store_ / key);
      stored_[key] = file;
      return;
    } catch (const std::system_error&) {
      if (!fs::is_regular_file(file.source)) return;
      if (is_last_try) throw;
      remove_stale(current);  // A file may have become a folder, or the reverse.
    }
  }
}

void CheckpointSync::remove_stale(const Files& current) {
  std::erase_if(stored_, [&](const auto& entry) {
    if (current.contains(entry.first)) return false;
    remove_from_store(entry.first, current);
    return true;
  });
}

void CheckpointSync::remove_from_store(const std::string& key, const Files& current) const {
  // What lies behind a linked folder is not the store's to delete. The link goes with its last
  // file.
  fs::path doomed;
  for (const auto& part : fs::path(key)) {
    doomed /= part;
    if (fs::is_symlink(store_ / doomed)) break;
  }
  const std::string below = doomed.string() + "/";
  const auto kept = current.lower_bound(below);
  if (doomed != key && kept != current.end() && kept->first.starts_with(below)) return;
  // S3 has no empty folders, and a script that lists checkpoints would trip over one.
  std::error_code not_empty;
  while (!doomed.empty() && fs::remove(store_ / doomed, not_empty)) doomed = doomed.parent_path();
}

}  // namespace smcluster
