#pragma once

#include <functional>
#include <memory>

#include "emulator/host/isolation.hpp"
#include "emulator/host/keeper.hpp"
#include "emulator/plan/run_plan.hpp"
#include "emulator/storage/artifacts.hpp"
#include "emulator/supervise/console.hpp"
#include "emulator/supervise/outcome.hpp"

namespace smcluster {

/// Follows a job from its first attempt to its artifacts, and listens for signals all the while.
class Supervisor {
 public:
  using Upload = std::function<void(RunOutcome&, const CheckIn&)>;

  /// Starts no host, and throws if the machine could not hold them. Call before any thread starts.
  Supervisor(const RunPlan& plan, Isolation& isolation, const Keeper& keeper, Console& console);
  ~Supervisor();

  /// Whatever fails in here becomes the outcome's machine_error.
  const RunOutcome& run(const Upload& upload);

  /// Stops listening, and returns the first signal that came; 0 if none did.
  int release_signals();

 private:
  class Driver;
  std::unique_ptr<Driver> driver_;
};

}  // namespace smcluster
