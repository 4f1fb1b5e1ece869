#pragma once

#include "emulator/plan/run_plan.hpp"
#include "launcher/contract/names.hpp"

namespace smcluster {

/// Everything that plan_run takes, for a PyTorch script on two hosts of a made-up machine.
struct PlanInputs {
  ComposedJob composed{.job = {.name = "job",
                               .hyperparameters = {{hp::program, "train.py"}},
                               .groups = {{default_group, "ml.c5.xlarge", 2}},
                               .max_runtime = std::chrono::hours(1)},
                       .framework = Framework::pytorch};
  RunOptions options;
  JobInputs inputs{.source = {.folder = "/src", .files = {{.key = "train.py"}, {.key = "run.sh"}}}};
  MachineFacts machine{.caller = {{"HOME", "/home/user"}, {"PATH", "/env/bin"}},
                       .working_folder = "/project",
                       .cpus = 8,
                       .out = "/out",
                       .helpers = "/helpers",
                       .scratch = {.root = "/scratch", .short_root = "/s"},
                       .isolation = {.name = "kernel",
                                     .first_address = 0x0a000001,
                                     .has_own_network = true,
                                     .has_own_mounts = true},
                       .python = "/env/bin/python3"};

  Job& job() { return composed.job; }

  void add_channel(Channel channel, size_t objects) {
    job().channels.push_back(channel);
    inputs.channels.push_back({.channel = std::move(channel)});
    for (size_t i = 0; i < objects; ++i)
      inputs.channels.back().objects.push_back({.key = std::to_string(i)});
  }

  RunPlan plan() const {
    return plan_run(composed, options, std::make_shared<const JobInputs>(inputs), machine);
  }
};

}  // namespace smcluster
