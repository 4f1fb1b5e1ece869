#pragma once

#include "emulator/storage/archive.hpp"
#include "emulator/storage/path_map.hpp"

namespace smcluster {

/// One folder of every host, merged as the platform merges them.
struct MergedTree {
  std::vector<Member> members;
  uint64_t bytes = 0;
  bool has_files = false;
  Words clashing_paths;
  Words clashing_hosts;
};

/// One host's part of an artifact.
struct HostTree {
  std::string host;
  fs::path root;
  PathMap paths;
};

/// Long work calls this often. It throws if the work is to end.
using CheckIn = std::function<void()>;

/// Where hosts differ on a path, the first one wins.
MergedTree merge_hosts(const std::vector<HostTree>& trees, const CheckIn& check_in);

/// Whether this file or tree is absent, or holds only what `deliver` put there.
bool is_replaceable(const fs::path& delivered);

/// Copies a file or a tree, in place of what is there.
void deliver(const fs::path& artifact, const fs::path& destination, const CheckIn& check_in);

/// Copies the members as loose files, into a new folder.
void copy_members(const std::vector<Member>& members, const fs::path& destination,
                  const CheckIn& check_in);

bool same_bytes(const fs::path& a, const fs::path& b, const CheckIn& check_in);

}  // namespace smcluster
