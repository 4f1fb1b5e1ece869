#pragma once

#include "launcher/support/files.hpp"

namespace smcluster::api {

/// Where one server keeps its unfinished multipart uploads. They go when it ends, or, if it is
/// killed, when the next one starts.
class UploadFolder {
 public:
  explicit UploadFolder(const fs::path& parent);
  UploadFolder(const UploadFolder&) = delete;
  UploadFolder& operator=(const UploadFolder&) = delete;
  ~UploadFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  Fd lock_;
};

}  // namespace smcluster::api
