#pragma once

#include "emulator/plan/surroundings.hpp"

// Each host has an empty home, as on AWS. These say what it gets of the caller's all the same.

namespace smcluster {

/// Below the caller's home: what Python, its version managers and pip look for there.
inline constexpr std::array python_in_home{".local/lib", ".pyenv",      ".asdf", ".tool-versions",
                                           ".pip",       ".config/pip", ".netrc"};

/// The download caches, and what --share names.
void share_with_hosts(Surroundings& surroundings, const Job& job, const RunOptions& options,
                      const MachineFacts& machine);

/// Its folder, and the links in it.
void add_home(HostSpec& host, const Surroundings& surroundings, const ScratchLayout& scratch);

}  // namespace smcluster
