#include "emulator/storage/checkpoint_snapshot.hpp"

namespace smcluster {
namespace {

class Scanner {
 public:
  explicit Scanner(const PathMap& paths) : paths_(paths) {}

  CheckpointSnapshot snapshot;

  void follow(const fs::path& seen, const fs::path& key) {
    const auto real = paths_.resolve(seen);
    struct stat status {};
    if (!real) return;
    if (lstat(real->c_str(), &status) == 0) return add(*real, status, key);
    if (errno != ENOENT && errno != ENOTDIR) snapshot.unreadable.push_back(key);
  }

 private:
  void add(const fs::path& real, const struct stat& status, const fs::path& key) {
    if (S_ISREG(status.st_mode) && !key.empty())
      snapshot.files.emplace(key, CheckpointSnapshot::File{real, FileVersion(status)});
    if (S_ISDIR(status.st_mode)) enter(real, key);
    if (S_ISLNK(status.st_mode)) follow(paths_.to_host(real), key);
  }

  void enter(const fs::path& folder, const fs::path& key) {
    // A link to a folder above would lead back here for ever.
    const bool loops = std::any_of(entered_.begin(), entered_.end(), [&](const fs::path& earlier) {
      return part_below(earlier, folder).has_value();
    });
    if (loops) return;
    entered_.push_back(folder);
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      add_entry(entry->path(), key / entry->path().filename());
    }
    if (error) note_failure(error.value(), key);
    entered_.pop_back();
  }

  void add_entry(const fs::path& real, const fs::path& key) {
    struct stat status {};
    lstat(real.c_str(), &status) == 0 ? add(real, status, key) : note_failure(errno, key);
  }

  void note_failure(int error, const fs::path& key) {
    if (error == ENOENT) {
      snapshot.was_changing = true;
    } else {
      snapshot.unreadable.push_back(key);
    }
  }

  const PathMap& paths_;
  std::vector<fs::path> entered_;
};

}  // namespace

void CheckpointSnapshot::note_writers(const std::set<FileId>& open_for_writing) {
  for (auto& [key, file] : files)
    file.is_being_written = open_for_writing.contains(file.version.file);
}

bool CheckpointSnapshot::lacks(const std::string& key) const {
  if (was_changing || files.contains(key)) return false;
  return std::none_of(unreadable.begin(), unreadable.end(), [&](const std::string& folder) {
    return folder.empty() || (key + "/").starts_with(folder + "/");
  });
}

CheckpointSnapshot take_snapshot(const PathMap& paths, const fs::path& folder) {
  Scanner scanner(paths);
  scanner.follow(folder, "");
  return std::move(scanner.snapshot);
}

}  // namespace smcluster
