#include "emulator/storage/checkpoints.hpp"

#include <fcntl.h>

#include "emulator/storage/objects.hpp"
#include "emulator/storage/provenance.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

std::optional<FileVersion> version_at(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileVersion(status);
}

bool has_version(const Fd& file, const FileVersion& version) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 && FileVersion(status) == version;
}

/// S3 can hold both `a` and `a/b`, and a folder cannot.
bool is_conflict(const std::error_code& error) {
  return error == std::errc::not_a_directory || error == std::errc::is_a_directory ||
         error == std::errc::file_exists || error == std::errc::directory_not_empty;
}

}  // namespace

StoreVersions read_store_versions(const fs::path& store) {
  StoreVersions versions;
  Objects ignored;
  list_objects(store, "", ignored, [&](const std::string& key, const struct stat& status) {
    if (S_ISREG(status.st_mode)) versions.emplace(key, status);
    return false;
  });
  return versions;
}

CheckpointSync::CheckpointSync(fs::path store, const StoreVersions& stored,
                               const CheckpointSnapshot& restored)
    : store_(std::move(store)) {
  for (const auto& [key, file] : restored.files) {
    Held held{.on_host = file.version};
    if (stored.contains(key)) held.in_store = stored.at(key);
    held_.emplace(key, held);
  }
}

bool CheckpointSync::is_new(const std::string& key, const CheckpointSnapshot::File& file) const {
  const auto known = held_.find(key);
  return known == held_.end() || known->second.on_host != file.version;
}

bool CheckpointSync::has_news(const CheckpointSnapshot& now) const {
  return now.files.size() != held_.size() ||
         std::any_of(now.files.begin(), now.files.end(),
                     [&](const auto& entry) { return is_new(entry.first, entry.second); });
}

Words CheckpointSync::apply(const CheckpointSnapshot& now,
                            const std::function<bool()>& keep_going) {
  // New files go first, so that a rotation never leaves the store without a checkpoint.
  Words blocked;
  bool overtaken = false;
  for (const auto& [key, file] : now.files) {
    if (file.is_being_written || !is_new(key, file)) continue;
    const Upload result = upload(key, file, keep_going);
    overtaken = overtaken || result == Upload::overtaken;
    if (result == Upload::blocked) blocked.push_back(key);
  }
  if (overtaken) return blocked;
  remove_what_is_gone(now);
  // A file may have become a folder, or the reverse.
  Words still_blocked;
  for (const auto& key : blocked) {
    const Upload result = upload(key, now.files.at(key), keep_going);
    if (result == Upload::blocked) still_blocked.push_back(key);
  }
  return still_blocked;
}

CheckpointSync::Upload CheckpointSync::upload(const std::string& key,
                                              const CheckpointSnapshot::File& file,
                                              const std::function<bool()>& keep_going) {
  const Fd source(open(file.source.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const bool moved_or_locked =
      !source && (errno == ENOENT || errno == ENOTDIR || errno == EACCES || errno == EAGAIN);
  if (moved_or_locked) return Upload::overtaken;
  checked(source.get(), "read", file.source.c_str());
  const auto is_worth_it = [&] { return keep_going() && has_version(source, file.version); };
  const fs::path target = store_ / key;
  try {
    PendingFile copy(target);
    if (!copy.copy_while(source, is_worth_it)) return Upload::overtaken;
    rmdir(target.c_str());  // An empty folder is nothing, to S3.
    copy.commit();
  } catch (const std::system_error& error) {
    if (is_conflict(error.code())) return Upload::blocked;
    throw;
  }
  mark_as_ours(target);
  held_.insert_or_assign(key, Held{.on_host = file.version, .in_store = version_at(target)});
  return Upload::done;
}

void CheckpointSync::remove_what_is_gone(const CheckpointSnapshot& now) {
  for (auto held = held_.begin(); held != held_.end();) {
    const std::string& key = held->first;
    if (!now.lacks(key)) {
      ++held;
      continue;
    }
    const auto& in_store = held->second.in_store;
    if (in_store && in_store == version_at(store_ / key)) remove_from_store(key);
    held = held_.erase(held);
  }
}

void CheckpointSync::remove_from_store(const std::string& key) {
  fs::path doomed;
  for (const auto& part : fs::path(key)) {
    doomed /= part;
    if (fs::is_symlink(store_ / doomed)) break;
  }
  // What lies behind a linked folder is not the store's to delete. The link goes with its last
  // file.
  if (doomed != key) {
    removed_behind_links_.insert(key);
    Objects behind;
    list_objects(store_ / doomed, doomed / "", behind);
    const bool all_removed = std::all_of(behind.begin(), behind.end(), [&](const Object& file) {
      return removed_behind_links_.contains(file.key);
    });
    if (!all_removed) return;
  }
  fs::remove(store_ / doomed);
  // S3 has no empty folders, and a script that lists checkpoints would trip over one.
  for (fs::path folder = doomed.parent_path(); !folder.empty(); folder = folder.parent_path()) {
    if (rmdir((store_ / folder).c_str()) != 0) break;
  }
}

}  // namespace smcluster
