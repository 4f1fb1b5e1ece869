#pragma once

#include "emulator/cluster/cluster_plan.hpp"
#include "emulator/job/job.hpp"
#include "emulator/record/secrets.hpp"
#include "emulator/storage/channel_data.hpp"
#include "emulator/storage/source.hpp"

namespace smcluster {

/// Everything about a run that is settled before its first host starts.
struct Run {
  RunOptions options;
  ClusterPlan plan;
  Locations locations;
  Secrets secrets;
  Source source;
  std::vector<ChannelData> channels;
  std::vector<LaunchPlan>
      previews;  ///< What each group's leading host will do, if it has a launcher.

  fs::path out;
  fs::path scratch;        ///< Private, and gone when the run ends.
  fs::path short_scratch;  ///< Another name for it.
  fs::path helpers;        ///< Holds the launcher and the preload library.
  fs::path preload_library;
  fs::path python_hook;
  fs::path checkpoint_store;
  fs::path install_cache;
  bool has_ssh = false;
  Words command;          ///< What each host starts.
  Environment inherited;  ///< From the caller and from smcluster; the record leaves these out.

  fs::path host_folder(size_t host) const { return out / "hosts" / plan.hosts[host].name; }
  fs::path attempt_scratch(size_t attempt) const { return scratch / std::to_string(attempt); }
  fs::path private_folder(size_t attempt, size_t host) const {
    return attempt_scratch(attempt) / plan.hosts[host].name;
  }
  /// What stands in for a checkpoint path outside /opt/ml; empty if the job has no such path.
  std::string checkpoint_root;
  PathMap paths(size_t attempt, size_t host) const;
  /// The part of them that only the preload library shows.
  PathMap redirected_paths(size_t attempt, size_t host) const;
  Selection share_of(const ChannelData& data, size_t host) const;

  /// The variables that the record leaves out.
  Environment ambient_environment(size_t attempt, size_t host) const;
  Environment host_environment(size_t attempt, size_t host) const;
};

/// Decides what hosts inherit and start, and checks it. Throws InputError.
void prepare_hosts(Run& run, const Environment& caller);

/// The folder that holds the launcher and the preload library, relative to this program.
fs::path helpers_folder();
int machine_cpus();

}  // namespace smcluster
