#pragma once

#include <map>

#include "emulator/storage/file_tree.hpp"

namespace smcluster {

/// Carries one host's changes to the checkpoint store, and never the other way.
class CheckpointSync {
 public:
  /// Whatever the folder holds now counts as already stored.
  CheckpointSync(fs::path folder, fs::path store);

  /// Stores new and changed files, and removes from the store those that the host removed.
  void sync();

 private:
  using Version = std::tuple<int64_t, int64_t, int64_t, uint64_t>;
  std::map<std::string, Version> scan() const;

  fs::path folder_;
  fs::path store_;
  std::map<std::string, Version> stored_;
};

}  // namespace smcluster
