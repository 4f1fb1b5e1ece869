#pragma once

#include "emulator/plan/faults.hpp"
#include "emulator/plan/machine_facts.hpp"
#include "emulator/plan/run_options.hpp"

namespace smcluster {

/// Half of a loopback block, less its two ends. Most jobs meet Linux's limit on a variable first.
inline constexpr size_t max_hosts = 2000;

struct GroupPlan {
  std::string name;
  std::string instance_type;
  Hardware hardware;
  GpuMode gpu_mode = GpuMode::off;
  std::vector<size_t> hosts;  ///< In the order that picks the master.
};

struct HostPlan {
  std::string name;
  size_t group = 0;
  Duration start_delay{};
  Duration dns_delay{};
};

/// The hosts and what each is given, as plain data.
struct ClusterPlan {
  Job job;
  Framework framework = Framework::generic;
  std::vector<GroupPlan> groups;
  std::vector<HostPlan> hosts;
  GpuMode gpu_mode = GpuMode::off;  ///< That of the groups with GPUs.
  bool studio = false;
  bool studio_name = false;  ///< The one host is named as in Studio, and its name does not resolve.
  std::vector<Fault> faults;
  std::string goal_regex;     ///< A line that matches ends the job as a success.
  ConfigFiles shared_config;  ///< `resources` holds only the end, which all hosts share.

  const GroupPlan& group_of(size_t host) const { return groups[hosts[host].group]; }
  Words host_names() const;
  std::string start_of_resources(size_t host) const;
  ConfigFiles config_files(size_t host) const;
  /// The variables that the platform, the image and the job set.
  Environment job_environment(size_t host) const;

  struct Place {
    size_t index;
    size_t count;
  };
  /// The host's place among those that receive a channel, if it is one of them.
  std::optional<Place> place_in(const Channel& channel, size_t host) const;
};

/// Pure. Throws InputError.
ClusterPlan plan_cluster(Job job, Framework framework, const RunOptions& options,
                         const MachineFacts& machine);

}  // namespace smcluster
