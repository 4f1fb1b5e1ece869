#pragma once

#include <map>
#include <set>

#include "emulator/common/file_tree.hpp"
#include "emulator/storage/path_map.hpp"

namespace smcluster {

/// Differs after any write to a file, and after its replacement.
struct FileVersion {
  FileId file;
  int64_t size = 0;
  int64_t changed = 0;

  explicit FileVersion(const struct stat& status)
      : file(status), size(status.st_size), changed(nanoseconds(status.st_ctim)) {}
  bool operator==(const FileVersion&) const = default;
};

/// A host's checkpoint folder at one moment. S3 has no links, so a link counts as what the host
/// sees behind it.
struct CheckpointSnapshot {
  struct File {
    fs::path source;
    FileVersion version;
    bool is_being_written = false;
  };

  std::map<std::string, File> files;
  Words unreadable;           ///< Keys of the folders whose contents are unknown.
  bool was_changing = false;  ///< Something vanished meanwhile, so a renamed file may be missing.

  void note_writers(const std::set<FileId>& open_for_writing);
  /// Whether the host has this key for certain no more.
  bool lacks(const std::string& key) const;
};

/// `folder` is as the host sees it.
CheckpointSnapshot take_snapshot(const PathMap& paths, const fs::path& folder);

}  // namespace smcluster
