#pragma once

#include "emulator/client/run_client.hpp"
#include "emulator/sweep/conditions.hpp"

namespace smcluster {

struct Sweep {
  Job job;
  RunClient::Settings run;  ///< As the user would run it.
  fs::path out;             ///< Gets a run's folder for each condition.
  uint64_t seeds = 0;
  bool strict = false;
  size_t cpus = 1;
};

struct Trial {
  Condition condition;
  Judgement judgement;
  size_t ranks = 0;
  bool has_stalled = false;
};

/// The plain run, and if that passes, the others side by side. `on_end` is called for one at a
/// time. Throws what a run would have exited 2 or 3 for.
std::vector<Trial> run_sweep(const Sweep& sweep, const std::function<void(const Trial&)>& on_end);

}  // namespace smcluster
