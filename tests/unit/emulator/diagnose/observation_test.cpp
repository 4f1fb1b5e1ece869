#include "emulator/diagnose/observation.hpp"

#include "emulator/guest/protocol.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

Event started(int pid, const char* command, Words environment = {}) {
  return {event::start,
          {std::to_string(pid), "1", pid == 1 ? "entry" : "child"},
          split(command, " "),
          std::move(environment)};
}

Words commands_of(const Observation& observation) {
  Words commands;
  for (const auto& rank : observation.ranks) commands.push_back(join(rank.argv, " "));
  return commands;
}

TEST(Observation, RanksAreTheProcessesThatRunTheEntryPoint) {
  const Observation seen =
      observe({started(2, "python /bin/torchrun train.py"),
               started(4, "python -X dev -u train.py", {"RANK=10"}),
               started(3, "python -m mpi4py /opt/ml/code/train.py", {"RANK=9", "OTHER=1"}),
               started(5, "python -c train.py"), started(6, "python other.py train.py")},
              {"train.py"});
  EXPECT_THAT(commands_of(seen),
              ElementsAre("python -m mpi4py /opt/ml/code/train.py", "python -X dev -u train.py"));
  EXPECT_EQ(seen.ranks[0].env, (Environment{{"RANK", "9"}}));
}

TEST(Observation, AWrappersRunnerAndRanksAreFound) {
  const Observation seen =
      observe({started(1, "bash launch.sh"), started(2, "python prepare.py"),
               started(3, "python /v/bin/torchrun --nnodes 2 t.py"),
               started(4, "python t.py", {"RANK=0"}), started(5, "python helper.py", {"RANK=0"})},
              {"", EntryKind::command});
  EXPECT_EQ(join(seen.runner.value_or(RunnerRecord()).argv, " "), "torchrun --nnodes 2 t.py");
  EXPECT_THAT(commands_of(seen), ElementsAre("python t.py"));
}

TEST(Observation, AProcessThatReplacesItsProgramCountsOnce) {
  const Observation seen = observe({started(2, "/usr/bin/env ./t.sh"), started(2, "bash ./t.sh")},
                                   {"t.sh", EntryKind::command});
  EXPECT_THAT(commands_of(seen), ElementsAre("bash ./t.sh"));
}

}  // namespace
}  // namespace smcluster
