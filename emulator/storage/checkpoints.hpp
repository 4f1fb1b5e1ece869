#pragma once

#include "emulator/storage/checkpoint_snapshot.hpp"

namespace smcluster {

/// The version of each key in a checkpoint store.
using StoreVersions = std::map<std::string, FileVersion>;
StoreVersions read_store_versions(const fs::path& store);

/// Carries one host's changes to the checkpoint store, and never the other way.
class CheckpointSync {
 public:
  /// `restored` is the host's folder, just filled from a store that held `stored`.
  CheckpointSync(fs::path store, const StoreVersions& stored, const CheckpointSnapshot& restored);

  bool has_news(const CheckpointSnapshot& now) const;

  /// Stores the new and changed files that are whole. Then removes those that the host removed, if
  /// the store still has the version that this host held. `keep_going` can cancel a long copy.
  /// Returns the keys that a file or folder of another host's is in the way of.
  Words apply(const CheckpointSnapshot& now, const std::function<bool()>& keep_going);

 private:
  struct Held {
    FileVersion on_host;
    std::optional<FileVersion> in_store;
  };
  enum class Upload { done, overtaken, blocked };

  bool is_new(const std::string& key, const CheckpointSnapshot::File& file) const;
  Upload upload(const std::string& key, const CheckpointSnapshot::File& file,
                const std::function<bool()>& keep_going);
  void remove_what_is_gone(const CheckpointSnapshot& now);
  void remove_from_store(const std::string& key);

  fs::path store_;
  std::map<std::string, Held> held_;
  std::set<std::string> removed_behind_links_;
};

}  // namespace smcluster
