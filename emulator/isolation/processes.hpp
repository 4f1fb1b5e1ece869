#pragma once

#include <sys/types.h>

#include <vector>

namespace smcluster {

struct ProcessInfo {
  pid_t pid = 0;
  pid_t parent = 0;
  double cpu_seconds = 0;  ///< With that of the children it has waited for.
};

/// Every process below the roots, and the roots themselves, from /proc.
std::vector<ProcessInfo> process_trees(const std::vector<pid_t>& roots);

/// Closes every descriptor above standard error, except those listed.
void close_descriptors_except(std::vector<int> kept);

}  // namespace smcluster
