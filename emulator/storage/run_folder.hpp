#pragma once

#include "launcher/support/files.hpp"

namespace smcluster {

inline constexpr const char* default_runs_folder = "smcluster-runs";

/// The folder that a run leaves behind, locked while the run lasts.
class RunFolder {
 public:
  /// Makes the folder, or removes an earlier run from it. Throws InputError if it holds anything
  /// else or is in use. `token` tells this run from later ones.
  RunFolder(const fs::path& path, const std::string& token);

  static bool is_run(const fs::path& path);
  /// The lock of a run that has died, unless another run has taken the folder since.
  static Fd lock_if_left_by(const fs::path& path, const std::string& token);

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  Fd lock_;
};

}  // namespace smcluster
