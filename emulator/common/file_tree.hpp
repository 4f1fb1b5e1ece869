#pragma once

#include <sys/stat.h>

#include <functional>
#include <span>

#include "launcher/support/files.hpp"
#include "launcher/support/text.hpp"

namespace smcluster {

/// The same for every name of one file.
struct FileId {
  dev_t device;
  ino_t inode;

  explicit FileId(const struct stat& status) : device(status.st_dev), inode(status.st_ino) {}
  auto operator<=>(const FileId&) const = default;
};

inline int64_t nanoseconds(const timespec& time) {
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// Gets each entry's path below the root, and returns whether to enter it if it is a folder.
using Visitor =
    std::function<bool(const std::string& path, const struct stat& status, bool via_link)>;
enum class Links { follow, keep };

Words sorted_names_in(const fs::path& folder);

/// Visits in name order. Skips what vanishes, dangling links when following, and loops.
void walk(const fs::path& root, Links links, const Visitor& visit);

/// Shares the blocks where the file system can, so that neither file's writes reach the other.
void copy_contents(const char* from, int to_folder, const char* to, mode_t mode);
/// The copy appears whole or not at all.
void copy_atomically(const fs::path& from, const fs::path& to);
/// Lets the owner read every file, and gives every folder these permissions. Follows no link.
void unlock_tree(const fs::path& folder, mode_t folder_permissions);

/// Best effort, whatever permissions a script left. Follows no link. True if the path is gone.
bool remove_tree(const fs::path& path);

/// A new name, which no listing of objects shows.
fs::path temporary_beside(const fs::path& path);

/// A file under a temporary name, which becomes `path` on commit and is otherwise removed.
class PendingFile {
 public:
  explicit PendingFile(const fs::path& path, mode_t mode = 0644);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  void write(std::string_view bytes) { write_all(file_.get(), bytes, path_.c_str()); }
  /// Fills it with another file, asking before each piece and after the last. False if told to
  /// stop.
  bool copy_while(const Fd& source, const std::function<bool()>& keep_going);
  /// Adds the rest of another file.
  void append(const Fd& source);
  int descriptor() const { return file_.get(); }
  void commit();
  /// To another path on the same file system.
  void commit_as(const fs::path& path) {
    path_ = path;
    commit();
  }

  static bool is_pending_name(std::string_view name) {
    return name.starts_with(".smcluster-part-");
  }

 private:
  fs::path path_;
  fs::path temporary_;  ///< Empty while the file has no name at all.
  Fd file_;
};

void write_atomically(const fs::path& path, std::string_view bytes, mode_t mode = 0644);

/// Random letters and digits, from the kernel.
std::string random_token(size_t length);

}  // namespace smcluster
