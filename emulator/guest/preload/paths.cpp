#include "emulator/guest/preload/paths.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace smcluster::preload {
namespace {

bool is_below(const char* path, const char* folder) {
  return starts_with(path, folder) && (path[strlen(folder)] == '/' || path[strlen(folder)] == 0);
}

/// Builds an absolute path name by name, without asking the kernel about any of them.
class Walk {
 public:
  Walk(int directory, const char* path) : rest_(path) {
    text_[0] = 0;
    if (path[0] == '/') return;
    long size = 0;
    if (directory == AT_FDCWD) {
      size = syscall(SYS_getcwd, text_.data(), text_.size()) - 1;
    } else {
      std::array<char, 32> link{};
      snprintf(link.data(), link.size(), "/proc/self/fd/%d", directory);
      size = syscall(SYS_readlinkat, AT_FDCWD, link.data(), text_.data(), text_.size() - 1);
    }
    if (size <= 0) rest_ = "";
    text_[size > 1 ? static_cast<size_t>(size) : 0] = 0;
    to_host_view(text_);
    length_ = strlen(text_.data());
  }

  bool step() {
    rest_ += strspn(rest_, "/");
    const size_t size = strcspn(rest_, "/");
    if (size == 0 || length_ + size + 2 > text_.size()) return false;
    if (is_below(rest_, "..")) {
      while (length_ > 0 && text_[--length_] != '/') continue;
    } else if (!is_below(rest_, ".")) {
      text_[length_++] = '/';
      memcpy(&text_[length_], rest_, size);
      length_ += size;
    }
    text_[length_] = 0;
    rest_ += size;
    return true;
  }

  const char* so_far() const { return text_.data(); }
  const char* rest() const { return rest_; }

 private:
  const char* rest_;
  size_t length_ = 0;
  PathText text_;
};

/// Most paths never name the last part of any rule, and need no walk.
bool may_enter_rule(const JobState& job, const char* path) {
  for (uint32_t i = 0; i < job.rule_count; ++i) {
    const char* name = file_name(job.rules[i].from.data());
    for (const char* at = strstr(path, name); at != nullptr; at = strstr(at + 1, name)) {
      if (at == path || at[-1] == '/') return true;
    }
  }
  return false;
}

bool is_read_only(const JobState& job, int directory, const char* path) {
  Walk walk(directory, path);
  while (walk.step()) continue;
  for (uint32_t i = 0; i < job.read_only_count; ++i) {
    if (is_below(walk.so_far(), job.read_only[i].data())) return true;
  }
  return false;
}

}  // namespace

RealPath::RealPath(int directory, const char* path, bool changes) : path_(path) {
  const JobState* job = host().job;
  if (job == nullptr || path == nullptr) return;
  const int callers_errno = errno;
  if (changes && job->read_only_count > 0 && is_read_only(*job, directory, path)) refusal_ = EROFS;
  if (may_enter_rule(*job, path)) redirect(directory);
  errno = callers_errno;
}

void RealPath::redirect(int directory) {
  const JobState& job = *host().job;
  // Inside a training image, the run's own folder may lie below the real /opt/ml.
  if (is_below(path_, host().targets[0].data())) return;
  for (Walk walk(directory, path_); walk.step();) {
    if (is_below(walk.rest(), "/..")) continue;
    for (uint32_t i = 0; i < job.rule_count; ++i) {
      const char* from = job.rules[i].from.data();
      const bool prefix = job.rules[i].is_prefix;
      if (prefix ? !starts_with(walk.so_far(), from) : !equals(walk.so_far(), from)) continue;
      const int size = snprintf(buffer_.data(), buffer_.size(), "%s%s%s", host().targets[i].data(),
                                walk.so_far() + strlen(from), walk.rest());
      if (size >= PATH_MAX) refusal_ = ENAMETOOLONG;
      path_ = buffer_.data();
      return;
    }
  }
}

void to_host_view(PathText& path) {
  const JobState* job = host().job;
  for (uint32_t i = 0; job != nullptr && i < job->rule_count; ++i) {
    if (!is_below(path.data(), host().targets[i].data())) continue;
    const char* rest = path.data() + strlen(host().targets[i].data());
    const size_t from_size = strlen(job->rules[i].from.data());
    if (from_size + strlen(rest) >= path.size()) return;
    memmove(path.data() + from_size, rest, strlen(rest) + 1);
    memcpy(path.data(), job->rules[i].from.data(), from_size);
    return;
  }
}

}  // namespace smcluster::preload
