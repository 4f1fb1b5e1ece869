#pragma once

#include "launcher/support/files.hpp"

namespace smcluster {

/// Finds the folder or file that a job's URI stands for on this machine.
struct Locations {
  fs::path storage;     ///< s3://bucket/key is storage/bucket/key; may be empty.
  fs::path job_folder;  ///< Relative paths start here, or else in the working folder.

  static bool is_s3(std::string_view uri) { return uri.starts_with("s3://"); }
  bool can_resolve(std::string_view uri) const { return !is_s3(uri) || !storage.empty(); }

  /// Keeps a final slash. Throws InputError, naming `field`.
  fs::path resolve(const std::string& uri, const std::string& field) const;

  /// Says where a URI was looked for, and how to put it there.
  std::string describe_missing(const std::string& uri, const std::string& field) const;
};

/// True also if they are the same. Neither need exist.
bool is_inside(const fs::path& path, const fs::path& folder);

}  // namespace smcluster
