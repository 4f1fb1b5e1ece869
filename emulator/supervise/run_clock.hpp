#pragma once

#include <chrono>

namespace smcluster {

/// The steady clock, less the time for which the run was suspended. So Ctrl-Z counts towards no
/// time limit and no stall.
struct RunClock {
  using duration = std::chrono::steady_clock::duration;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::time_point<RunClock>;
  static constexpr bool is_steady = true;

  static inline duration suspended{};

  static time_point now() {
    return time_point(std::chrono::steady_clock::now().time_since_epoch() - suspended);
  }
};

}  // namespace smcluster
