#pragma once

#include "emulator/storage/archive.hpp"
#include "launcher/contract/finding.hpp"

namespace smcluster {

/// One folder of every host, merged as the platform merges them.
struct MergedTree {
  std::vector<Member> members;
  uint64_t bytes = 0;
  bool has_files = false;
  Words clashing_paths;
  Words clashing_hosts;
};

/// `folder` lies below each `hosts_folder/HOST`. Where hosts differ on a path, the first one wins.
MergedTree merge_hosts(const fs::path& hosts_folder, const Words& hosts, const std::string& folder);

/// Copies the members as loose files.
void copy_members(const std::vector<Member>& members, const fs::path& destination);

}  // namespace smcluster
