#pragma once

#include <map>

#include "emulator/storage/file_tree.hpp"

namespace smcluster {

/// Carries one host's changes to the checkpoint store, and never the other way.
class CheckpointSync {
 public:
  /// Whatever the folder holds now counts as already stored. `opt_ml` is the host's real /opt/ml.
  CheckpointSync(fs::path folder, fs::path opt_ml, fs::path store);

  /// Stores new and changed files, and removes from the store those that the host removed.
  void sync();

 private:
  struct File {
    fs::path source;
    std::tuple<int64_t, int64_t, int64_t, uint64_t> version;
  };
  using Files = std::map<std::string, File>;

  void scan(const fs::path& source, const std::string& key, int links_followed, Files& files) const;
  void store(const std::string& key, const File& file, const Files& current);
  void remove_stale(const Files& current);
  void remove_from_store(const std::string& key, const Files& current) const;

  fs::path folder_;
  fs::path opt_ml_;
  fs::path store_;
  Files stored_;
};

}  // namespace smcluster
