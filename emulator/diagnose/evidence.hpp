#pragma once

#include "emulator/diagnose/observation.hpp"
#include "emulator/plan/run_plan.hpp"
#include "emulator/supervise/outcome.hpp"

namespace smcluster {

/// What was looked up on the hosts' disks.
struct FileEvidence {
  /// One that the failed host's log complains of.
  struct MissingPath {
    std::string path;
    std::vector<bool> is_on_host;
  };
  /// One that the script saved where SageMaker collects nothing.
  struct StrayFile {
    size_t host = 0;
    std::string path;  ///< As the host sees it.
  };

  /// A checkpoint that two hosts wrote with different contents.
  struct Clash {
    std::string key;
    Words hosts;
  };

  std::vector<MissingPath> missing;
  std::optional<Clash> checkpoint_clash;
  std::optional<StrayFile> stray;  ///< Only sought where a completed job has left no model.
};

/// All that the checks may look at. Runners' environments hold only the rendezvous variables.
struct Evidence {
  const RunPlan& run;
  const RunOutcome& outcome;
  std::vector<std::vector<Observation>> attempts;  ///< None if no host could be created.
  FileEvidence files;

  const AttemptOutcome& last() const { return outcome.attempts.back(); }
  const std::vector<Observation>& hosts() const { return attempts.back(); }
  const std::string& name(size_t host) const { return run.hosts[host].name; }
  bool has_completed() const { return last().ending == Ending::completed; }
  bool has_hung() const { return !has_succeeded() && !outcome.stall.empty(); }
  bool went_wrong() const { return last().ending == Ending::host_failed || has_hung(); }
  bool has_succeeded() const { return has_completed() || last().ending == Ending::reached_goal; }
};

}  // namespace smcluster
