#include "emulator/record/run_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "emulator/common/file_tree.hpp"
#include "launcher/run/network.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

constexpr const char* marker = ".smcluster-run";

bool try_lock(const Fd& file) {
  return flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void lock_for_run(const Fd& file, const fs::path& folder) {
  // A run that was just killed needs a moment to tidy up.
  if (retry(std::chrono::seconds(1), [&] { return try_lock(file); })) return;
  throw InputError("--out " + folder.string() + " is in use by a running job; name another folder");
}

}  // namespace

void require_writable_folder(const fs::path& folder, const std::string& field) {
  fs::path nearest = fs::absolute(folder.has_filename() ? folder : folder.parent_path());
  std::error_code missing;
  while (!fs::exists(fs::symlink_status(nearest, missing))) nearest = nearest.parent_path();
  if (fs::is_directory(nearest, missing) && access(nearest.c_str(), W_OK | X_OK) == 0) return;
  throw InputError(field + ": " + nearest.string() +
                   " is not a folder that you can write; choose another");
}

void RunFolder::require_usable(const fs::path& path) {
  if (is_present(path) && !is_run(path) && (!fs::is_directory(path) || !fs::is_empty(path))) {
    throw InputError("--out " + path.string() +
                     " exists and is not an earlier run; name a new or empty folder");
  }
  require_writable_folder(path, "--out");
  const Fd earlier(open((path / marker).c_str(), O_RDWR | O_CLOEXEC));
  if (earlier) lock_for_run(earlier, path);
}

RunFolder::RunFolder(const fs::path& path, const std::string& token) {
  try {
    fs::create_directories(path);
    path_ = fs::canonical(path);
    lock_ = open_file(path_ / marker, O_RDWR | O_CREAT, 0600);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_space_on_device) throw;
    throw InputError("--out " + path.string() + ": " + error.code().message() +
                     "; name a folder that you can write");
  }
  lock_for_run(lock_, path);
  fs::permissions(path_, fs::perms::owner_all);
  for (const char* name : replaced_names) {
    if (!remove_tree(path_ / name))
      throw_errno("remove the earlier run's " + (path_ / name).string());
  }
  write_all(lock_.get(), token, path_.c_str());
  fs::create_directory(RunLayout{path_}.logs());
}

bool RunFolder::is_run(const fs::path& path) {
  return is_present(path / marker);
}

Fd RunFolder::lock_if_left_by(const fs::path& path, const std::string& token) {
  Fd lock(open((path / marker).c_str(), O_RDWR | O_CLOEXEC));
  if (!lock || !try_lock(lock) || read_all(lock.get(), marker) != token) return {};
  return lock;
}

}  // namespace smcluster
