#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/support/files.hpp"

namespace smcluster {

/// A folder that a host has of its own, and where it lies on the machine.
struct OwnFolder {
  std::string seen_as;
  fs::path real;
  bool is_layer = false;  ///< What it lacks shows through from the machine's folder of that name.
};

/// Turns the paths that one host sees into the machine's, and back.
class PathMap {
 public:
  PathMap() = default;
  /// The first folder that holds a path decides.
  explicit PathMap(std::vector<OwnFolder> folders) : folders_(std::move(folders)) {}

  const std::vector<OwnFolder>& folders() const { return folders_; }

  /// By the names alone. Any path outside the host's own folders is the machine's already.
  fs::path to_machine(const fs::path& seen) const;
  fs::path to_host(const fs::path& real) const;
  bool is_own(const fs::path& real) const { return to_host(real) != real; }

  /// Follows links as the host would. None for a loop; the result need not exist.
  std::optional<fs::path> resolve(const fs::path& seen) const;

 private:
  std::vector<OwnFolder> folders_;
};

/// The rest of `path` below `folder`, by the names alone: empty for the folder itself, and none for
/// a path outside it.
std::optional<fs::path> part_below(const fs::path& path, const fs::path& folder);

}  // namespace smcluster
