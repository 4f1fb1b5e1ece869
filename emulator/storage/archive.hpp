#pragma once

#include <functional>

#include <vector>
#include "launcher/support/files.hpp"

namespace smcluster {

/// A file, folder or link for an archive.
struct Member {
  std::string name;
  fs::path source;
};

/// Gets the bytes packed so far; may throw to cancel.
using Progress = std::function<void(uint64_t bytes)>;

/// Writes a .tar.gz that appears whole or not at all. Links stay links.
void pack_archive(const std::vector<Member>& members, const fs::path& archive,
                  const Progress& progress);

/// Throws InputError for a broken archive, or one that would write outside the folder.
void unpack_archive(const fs::path& archive, const fs::path& folder);

/// Passes a gzip file's contents to `sink`, piece by piece.
void read_gzip(const fs::path& file, const std::function<void(std::string_view)>& sink);

}  // namespace smcluster
