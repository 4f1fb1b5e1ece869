#include "emulator/supervise/resume_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

namespace smcluster {
namespace {

/// A file that was only mapped shows when it is closed.
constexpr uint32_t reading = IN_ACCESS | IN_CLOSE_NOWRITE;

}  // namespace

ResumeWatch::ResumeWatch(const std::vector<HostSpec>& hosts, const StoreVersions& restored)
    : events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  constexpr size_t max_watches = 4096;
  if (hosts.size() * restored.size() > max_watches) return;
  for (const auto& host : hosts) {
    for (const auto& [key, version] : restored) {
      if (version.size == 0) continue;  // Its name is all that it says.
      // Only the first event counts, since the upload reads a file once it has changed.
      const int watch = inotify_add_watch(events_.get(), (host.checkpoint_folder / key).c_str(),
                                          reading | IN_MODIFY | IN_ONESHOT);
      watches_all_ = watch >= 0;
      if (!watches_all_) return;
    }
  }
}

bool ResumeWatch::were_all_ignored() const {
  inotify_event event{};
  while (read(events_.get(), &event, sizeof event) > 0) {
    if ((event.mask & (reading | IN_Q_OVERFLOW)) != 0) return false;
  }
  return watches_all_;
}

}  // namespace smcluster
