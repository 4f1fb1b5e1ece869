#pragma once

#include <array>

namespace smcluster::preload {

using Strings = const char* const*;

/// A harmless command that runs in place of another, and prints `output`.
struct StandIn {
  std::array<char, 2048> output;
  std::array<const char*, 5> argv;
};

/// Notes what this process is about to start. True if `stand_in` must run instead.
bool observe_launch(const char* path, Strings argv, Strings environment, StandIn& stand_in);

}  // namespace smcluster::preload
