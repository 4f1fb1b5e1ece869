#pragma once

#include "emulator/plan/host_spec.hpp"
#include "emulator/storage/checkpoints.hpp"

namespace smcluster {

/// Sees whether any program reads a checkpoint that the hosts were given.
class ResumeWatch {
 public:
  /// Call after the hosts have their files, and before they start.
  ResumeWatch(const std::vector<HostSpec>& hosts, const StoreVersions& restored);

  /// False too where that cannot be told. Call once.
  bool were_all_ignored() const;

 private:
  Fd events_;
  bool watches_all_ = false;
};

}  // namespace smcluster
