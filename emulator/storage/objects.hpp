#pragma once

#include <ctime>

#include "emulator/common/file_tree.hpp"

namespace smcluster {

/// A file that a host should receive.
struct Object {
  std::string key;     ///< Its path below the destination.
  std::string source;  ///< Its path on this machine.
  uint64_t size = 0;
  bool executable = false;
  bool via_link = false;  ///< A symbolic link leads to it.
  std::time_t modified = 0;
};
using Objects = std::vector<Object>;
using Selection = std::vector<const Object*>;

Selection select_all(const Objects& objects);
uint64_t total_size(const Selection& objects);

/// The regular files below a folder, as an upload would find them, with `prefix` before each key.
/// Never enters the folder of a run, or an entry that `skip` names. Throws for what it cannot read.
void list_objects(
    const fs::path& folder, const std::string& prefix, Objects& objects,
    const std::function<bool(const std::string& path, const struct stat&)>& skip = {});

void copy_objects(const Selection& objects, const fs::path& destination);

}  // namespace smcluster
