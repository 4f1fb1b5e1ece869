#pragma once

#include "emulator/guest/protocol.hpp"
#include "emulator/plan/run_plan.hpp"

namespace smcluster {

/// Creates and maps the state file through which the preload library learns about its job.
class SharedMemory {
 public:
  /// Throws InputError for a path that is too long.
  explicit SharedMemory(const RunPlan& plan);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  HostSlot& slot(size_t host) const { return state_->slots()[host]; }
  /// Forgets what an earlier attempt's host noted.
  void reset(const HostSpec& host) const;

 private:
  size_t size_;
  JobState* state_ = nullptr;
};

}  // namespace smcluster
