#pragma once

#include "launcher/contract/journal.hpp"
#include "launcher/plan/launch_plan.hpp"

namespace smcluster {

/// A process that ran the user's entry point.
struct Rank {
  Words argv;
  Environment env;  ///< Its rank and rendezvous variables.
  int64_t start_microseconds = 0;
  bool is_first_program = false;  ///< It is the process that the platform signals.
};

struct Runner {
  std::string kind;
  Words argv;  ///< Empty for an MPI worker.
  Environment env;
};

/// The ranks that a host started together. A script may start several runners in turn.
struct Round {
  Words torchrun;  ///< Its command, if that started them.
  std::vector<Environment> ranks;
};

/// In microseconds since 1970.
struct Span {
  int64_t start = 0;
  int64_t end = 0;
};

/// What a host's journal shows.
struct Observation {
  std::string dns_check;  ///< Empty unless smcluster's own launcher reported it.
  std::optional<Runner> runner;
  std::vector<Rank> ranks;
  std::vector<Round> rounds;
  std::vector<Span> installs;  ///< While pip ran.
  Findings findings;
};

struct ObservedJob {
  std::string entry_point;  ///< Empty if the job has an entry point of its own.
  EntryKind entry = EntryKind::script;
  ShellMachine machine;
};

/// Pure.
Observation observe(std::vector<Event> journal, const ObservedJob& job);

/// RANK, or Open MPI's rank; empty without either.
std::string rank_number(const Environment& env);

}  // namespace smcluster
