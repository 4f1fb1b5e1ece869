#include "emulator/common/file_tree.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>

#include <utility>

#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

struct Walker {
  const fs::path& root;
  Links links;
  const Visitor& visit;
  std::vector<FileId> ancestors;

  void enter(const std::string& prefix, bool via_link) {
    const fs::path path = root / prefix;
    const Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder && (errno == ENOENT || errno == ENOTDIR)) return;
    struct stat status {};
    checked(folder ? fstat(folder.get(), &status) : -1, "read the folder", path.c_str());
    if (has_item(ancestors, FileId(status))) return;
    ancestors.emplace_back(status);
    Words names = names_at(folder.get());
    std::sort(names.begin(), names.end());
    for (const auto& name : names) {
      const int examined = fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW);
      if (examined != 0 && errno == ENOENT) continue;
      checked(examined, "read the folder", path.c_str());
      const bool followed = S_ISLNK(status.st_mode) && links == Links::follow;
      if (followed && fstatat(folder.get(), name.c_str(), &status, 0) != 0) continue;
      if (visit(prefix + name, status, via_link || followed) && S_ISDIR(status.st_mode)) {
        enter(prefix + name + "/", via_link || followed);
      }
    }
    ancestors.pop_back();
  }
};

void append_data(int from, int to, const char* name) {
  constexpr size_t gigabyte = size_t{1} << 30;
  while (checked(TEMP_FAILURE_RETRY(sendfile(to, from, nullptr, gigabyte)), "copy", name) > 0)
    continue;
}

void copy_data(int from, int to, const char* name) {
  if (ioctl(to, FICLONE, from) != 0) append_data(from, to, name);
}

bool remove_at(int parent, const char* name) {
  if (unlinkat(parent, name, 0) == 0 || errno == ENOENT) return true;
  if (errno != EISDIR) return false;
  if (unlinkat(parent, name, AT_REMOVEDIR) == 0) return true;
  fchmodat(parent, name, 0700, 0);
  const Fd folder(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  for (const auto& entry : names_at(folder.get())) remove_at(folder.get(), entry.c_str());
  return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

}  // namespace

fs::path temporary_beside(const fs::path& path) {
  return path.parent_path() / (".smcluster-part-" + random_token(12));
}

Words sorted_names_in(const fs::path& folder) {
  Words names = names_in(folder);
  std::sort(names.begin(), names.end());
  return names;
}

void walk(const fs::path& root, Links links, const Visitor& visit) {
  Walker{root, links, visit, {}}.enter("", false);
}

void copy_contents(const char* from, int to_folder, const char* to, mode_t mode) {
  const Fd source(checked(open(from, O_RDONLY | O_CLOEXEC), "read", from));
  const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC;
  const Fd target(checked(openat(to_folder, to, flags, mode), "create", to));
  copy_data(source.get(), target.get(), from);
}

void copy_atomically(const fs::path& from, const fs::path& to) {
  const Fd source = open_file(from, O_RDONLY);
  PendingFile target(to);
  copy_data(source.get(), target.descriptor(), to.c_str());
  target.commit();
}

void unlock_tree(const fs::path& folder, mode_t folder_permissions) {
  const auto unlock = [&](const fs::path& path, const struct stat& status) {
    const mode_t needed = S_ISDIR(status.st_mode) ? folder_permissions : S_IRUSR;
    if (!S_ISLNK(status.st_mode) && (status.st_mode & needed) != needed)
      chmod(path.c_str(), status.st_mode | needed);
  };
  struct stat root {};
  if (lstat(folder.c_str(), &root) != 0 || !S_ISDIR(root.st_mode)) return;
  unlock(folder, root);
  walk(folder, Links::keep, [&](const std::string& path, const struct stat& status, bool) {
    unlock(folder / path, status);
    return true;
  });
}

bool remove_tree(const fs::path& path) {
  return remove_at(AT_FDCWD, path.c_str());
}

PendingFile::PendingFile(const fs::path& path, mode_t mode) : path_(fs::absolute(path)) {
  fs::create_directories(path_.parent_path());
  // A nameless file vanishes even on SIGKILL. Network file systems have none.
  file_ = Fd(open(path_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
  if (file_) return;
  temporary_ = temporary_beside(path_);
  file_ = Fd(checked(open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode),
                     "create", path_.c_str()));
}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

bool PendingFile::copy_while(const Fd& source, const std::function<bool()>& keep_going) {
  constexpr size_t piece = size_t{32} << 20;
  bool is_whole = ioctl(file_.get(), FICLONE, source.get()) == 0;
  while (keep_going()) {
    if (is_whole) return true;
    const auto sent = TEMP_FAILURE_RETRY(sendfile(file_.get(), source.get(), nullptr, piece));
    is_whole = checked(sent, "write", path_.c_str()) == 0;
  }
  return false;
}

void PendingFile::append(const Fd& source) {
  append_data(source.get(), file_.get(), path_.c_str());
}

void PendingFile::commit() {
  if (temporary_.empty()) {
    const std::string self = "/proc/self/fd/" + std::to_string(file_.get());
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path_.c_str(), AT_SYMLINK_FOLLOW) == 0) return;
    temporary_ = temporary_beside(path_);
    checked(linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW),
            "create", path_.c_str());
  }
  checked(rename(temporary_.c_str(), path_.c_str()), "replace", path_.c_str());
  temporary_.clear();
}

void write_atomically(const fs::path& path, std::string_view bytes, mode_t mode) {
  PendingFile file(path, mode);
  file.write(bytes);
  file.commit();
}

std::string random_token(size_t length) {
  std::string token(length, 0);
  checked(getrandom(token.data(), length, 0), "get random bytes");
  for (char& letter : token) letter = "abcdefghijklmnopqrstuvwxyz234567"[letter & 31];
  return token;
}

}  // namespace smcluster
