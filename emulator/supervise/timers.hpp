#pragma once

#include <functional>

#include "emulator/common/time.hpp"

namespace smcluster {

/// The job's clock, which counts its training in all attempts so far, and work that waits for it.
class Timers {
 public:
  using Work = std::function<void()>;

  virtual ~Timers() = default;
  virtual Duration now() const = 0;
  virtual void after(Duration delay, Work work) = 0;

  /// Work that is due runs before this returns.
  void at(Duration time, Work work) {
    const Duration delay = time - now();
    delay > Duration() ? after(delay, std::move(work)) : work();
  }

  void every(Duration interval, const Work& work) {
    after(interval, [this, interval, work] {
      work();
      every(interval, work);
    });
  }
};

}  // namespace smcluster
