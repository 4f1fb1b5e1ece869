#pragma once

#include <fcntl.h>

#include "emulator/guest/preload/host.hpp"

namespace smcluster::preload {

/// A path as a program gave it, turned into the one that the kernel must get.
class RealPath {
 public:
  RealPath(int directory, const char* path, bool changes);
  RealPath(const RealPath&) = delete;
  RealPath& operator=(const RealPath&) = delete;

  operator const char*() const { return path_; }
  bool redirected() const { return path_ == buffer_.data(); }
  /// The errno with which the call must fail instead, or 0.
  int refusal() const { return refusal_; }

 private:
  void redirect(int directory);

  const char* path_;
  int refusal_ = 0;
  PathText buffer_;
};

inline RealPath looked_at(const char* path, int directory = AT_FDCWD) {
  return {directory, path, false};
}
inline RealPath changed(const char* path, int directory = AT_FDCWD) {
  return {directory, path, true};
}

/// The reverse: rewrites a path from the kernel as the host sees it.
void to_host_view(PathText& path);

}  // namespace smcluster::preload
