#pragma once

#include "emulator/cluster/run.hpp"
#include "emulator/guest/protocol.hpp"

namespace smcluster {

/// Creates and maps the state file through which the preload library learns about its job.
class SharedMemory {
 public:
  SharedMemory(const Run& run, size_t attempt, const Isolation& isolation);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  HostSlot& slot(size_t host) const { return state_->slots()[host]; }

 private:
  size_t size_;
  JobState* state_ = nullptr;
};

}  // namespace smcluster
