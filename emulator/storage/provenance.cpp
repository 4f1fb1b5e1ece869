#include "emulator/storage/provenance.hpp"

#include <fcntl.h>

#include <array>

namespace smcluster {
namespace {

constexpr long nanoseconds_per_millisecond = 1'000'000;

/// Odd, which no time in whole microseconds is.
long checksum(const struct stat& status) {
  constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  const auto milliseconds = static_cast<uint64_t>(
      status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / nanoseconds_per_millisecond);
  const uint64_t mixed =
      (milliseconds * golden_ratio + static_cast<uint64_t>(status.st_size)) * golden_ratio;
  return static_cast<long>((mixed >> 32U) % nanoseconds_per_millisecond | 1U);
}

}  // namespace

void mark_as_ours(const fs::path& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return;
  timespec marked = status.st_mtim;
  marked.tv_nsec += checksum(status) - marked.tv_nsec % nanoseconds_per_millisecond;
  const std::array times{status.st_atim, marked};
  // Without the mark, the file is only kept more carefully.
  utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

bool is_marked_as_ours(const struct stat& status) {
  return status.st_mtim.tv_nsec % nanoseconds_per_millisecond == checksum(status);
}

}  // namespace smcluster
