#include "emulator/serve/upload_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "emulator/common/file_tree.hpp"

namespace smcluster::api {

UploadFolder::UploadFolder(const fs::path& parent) : path_(parent / random_token(12)) {
  fs::create_directories(parent);
  // One server at a time, so that none takes another's new folder for abandoned.
  const Fd turn = open_file(parent, O_RDONLY | O_DIRECTORY);
  flock(turn.get(), LOCK_EX);
  for (const auto& name : names_in(parent)) {
    const Fd other(open((parent / name).c_str(), O_RDONLY | O_CLOEXEC));
    const bool is_abandoned = flock(other.get(), LOCK_EX | LOCK_NB) == 0;
    if (is_abandoned) remove_tree(parent / name);
  }
  fs::create_directory(path_);
  lock_ = open_file(path_, O_RDONLY | O_DIRECTORY);
  flock(lock_.get(), LOCK_EX);
}

UploadFolder::~UploadFolder() {
  remove_tree(path_);
}

}  // namespace smcluster::api
