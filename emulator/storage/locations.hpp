#pragma once

#include "emulator/common/file_tree.hpp"

#include "emulator/job/job.hpp"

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

/// S3OutputPath/JOB/output; empty if the job has none on this machine.
fs::path artifact_folder(const Job& job, const Locations& locations);

/// Follows every link, also one to a file that does not exist yet.
fs::path real_path(const fs::path& path);

/// A pipe, a device, or a name for a descriptor: something that is written to, and never replaced.
bool is_stream(const fs::path& path);

/// Writes to a stream. Replaces any other file at once, behind its links.
void write_result(const fs::path& path, std::string_view text);

/// Tells what lies in what, and asks the kernel once about each path.
class Nesting {
 public:
  /// True also if they are the same, through links and mounts. Neither need exist.
  bool is_inside(const fs::path& path, const fs::path& folder);

 private:
  const fs::path& real(const fs::path& path);
  const std::optional<FileId>& identity(const std::string& path);

  std::map<std::string, fs::path> real_paths_;
  std::map<std::string, std::optional<FileId>> identities_;
};

inline bool is_inside(const fs::path& path, const fs::path& folder) {
  return Nesting().is_inside(path, folder);
}

}  // namespace smcluster
