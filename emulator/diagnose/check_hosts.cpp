#include <fmt/format.h>

#include <utility>

#include "emulator/diagnose/checks.hpp"

namespace smcluster::check {
namespace {

/// Whether the host started one process, with nothing that ties it to others.
bool runs_alone(const Observation& host) {
  if (!host.has_runner(RunnerKind::process) || host.runner->env.contains("TF_CONFIG")) return false;
  return std::ranges::none_of(host.ranks, [](const Rank& rank) {
    return !rank_number(rank.env).empty() || rank.env.contains("TF_CONFIG");
  });
}

bool was_killed_unwarned(const HostOutcome& outcome, const Observation& host) {
  const bool was_reached =
      outcome.passed_sigterm_on || std::ranges::any_of(host.ranks, &Rank::is_first_program);
  return outcome.was_told_to_stop && outcome.exit_code != 0 && !host.ranks.empty() && !was_reached;
}

}  // namespace

Sightings gpu_stand_in(const Evidence& evidence) {
  Sightings found;
  for (const auto& host : evidence.run.hosts) {
    if (host.gpu_mode != GpuMode::stand_in || evidence.hosts()[host.index].used_gpus.empty())
      continue;
    found.push_back(
        {.message = "The GPUs were a stand-in, which computes on the CPU. A pass does not prove "
                    "speed, the last digits of a result, that the job fits in GPU memory, or that "
                    "the image's CUDA, NCCL and EFA work.",
         .hosts = {host.name}});
  }
  return found;
}

Sightings idle_gpus(const Evidence& evidence) {
  const RunPlan& run = evidence.run;
  // Until it runs, a command may yet start a runner of its own.
  if (run.options.dry_run && (run.previews.empty() || run.previews[0].entry == EntryKind::command))
    return {};
  Sightings found;
  for (const auto& host : run.hosts) {
    const Observation& seen = evidence.hosts()[host.index];
    if (host.hardware.gpus < 2 || !runs_alone(seen) || seen.ranks.size() > 1) continue;
    if (std::cmp_greater_equal(seen.used_gpus.size(), host.hardware.gpus)) continue;
    found.push_back(
        {.message = fmt::format(
             "{} has {} GPUs, and without a distribution one process starts. Unless the script "
             "uses them all by itself, add a distribution or choose a smaller type.",
             host.instance_type, host.hardware.gpus),
         .hosts = {host.name}});
  }
  return found;
}

Sightings no_distribution(const Evidence& evidence) {
  const auto& outcomes = evidence.last().hosts;
  if (evidence.run.options.dry_run || outcomes.size() < 2) return {};
  if (!std::ranges::all_of(evidence.hosts(), runs_alone)) return {};
  if (evidence.has_hung() && has_text(evidence.outcome.stall, " in init_process_group")) {
    return {
        {"The job has no distribution, so nothing gave the hosts their ranks, and they wait for "
         "one that none has taken. Add torch_distributed, or take each rank from SM_HOSTS."}};
  }
  if (!evidence.has_completed() || std::ranges::any_of(outcomes, &HostOutcome::talked)) return {};
  return {
      {"The job has several hosts and no distribution, and no host ever called another: each "
       "trained alone. Add a distribution, or use one host."}};
}

Sightings stale_current_host(const Evidence& evidence) {
  const auto& hosts = evidence.hosts();
  const auto leads_mpi = [](const Observation& host) { return host.has_runner(RunnerKind::mpi); };
  const bool will_be_stale = evidence.run.options.dry_run && std::ranges::any_of(hosts, leads_mpi);
  Sightings found;
  for (size_t host = 0; host < hosts.size(); ++host) {
    const std::string& name = evidence.name(host);
    const bool is_stale = std::ranges::any_of(hosts[host].ranks, [&](const Rank& rank) {
      return value_of(rank.env, "SM_CURRENT_HOST", name) != name;
    });
    if (!is_stale && !(will_be_stale && hosts[host].has_runner(RunnerKind::mpi_worker))) continue;
    found.push_back({.message = "mpirun gives every rank the master's SM_CURRENT_HOST, as on AWS. "
                                "Use the MPI rank, or resourceconfig.json, to tell hosts apart.",
                     .hosts = {name}});
  }
  return found;
}

Sightings sigterm_not_delivered(const Evidence& evidence) {
  Sightings found;
  for (size_t attempt = 0; attempt < evidence.attempts.size(); ++attempt) {
    const AttemptOutcome& outcome = evidence.outcome.attempts[attempt];
    if (outcome.ending != Ending::stopped && outcome.ending != Ending::interrupted) continue;
    for (size_t host = 0; host < outcome.hosts.size(); ++host) {
      if (!was_killed_unwarned(outcome.hosts[host], evidence.attempts[attempt][host])) continue;
      found.push_back({.message =
                           "The stop signal went to the host's first program, which did not "
                           "pass it on, as on AWS: the script was killed unwarned. Save "
                           "checkpoints regularly, or make the script the ContainerEntrypoint.",
                       .hosts = {evidence.name(host)}});
    }
  }
  return found;
}

Sightings stalled(const Evidence& evidence) {
  if (evidence.outcome.stall.empty()) return {};
  const bool recovered = evidence.has_succeeded();
  return {
      {.message = fmt::format("No output and no work for a while{}: {}",
                              recovered ? ", before the job went on" : "", evidence.outcome.stall),
       .is_harmless = recovered}};
}

Sightings collective_mismatch(const Evidence& evidence) {
  if (evidence.outcome.mismatch.empty()) return {};
  return {{evidence.outcome.mismatch +
           "\nNCCL would hang, or go on with wrong numbers. Every rank must make the same calls in "
           "the same order."}};
}

Sightings volume_too_small(const Evidence& evidence) {
  if (evidence.outcome.download_failure.empty()) return {};
  return {{evidence.outcome.download_failure}};
}

Sightings uneven_shards(const Evidence& evidence) {
  // A script may well even its steps out.
  if (!evidence.has_hung() && evidence.outcome.mismatch.empty()) return {};
  std::map<std::string, std::map<size_t, std::string>> hosts_by_count;
  for (const auto& host : evidence.run.hosts) {
    for (const auto& share : host.channels) {
      const Channel& channel = share.data->channel;
      if (channel.sharded) hosts_by_count[channel.name].emplace(share.objects().size(), host.name);
    }
  }
  Sightings found;
  for (const auto& [channel, hosts] : hosts_by_count) {
    if (hosts.size() < 2) continue;
    found.push_back(
        {fmt::format("Channel {} gives {} {} object(s), and {} {}. A rank with more steps waits "
                     "for ever for the "
                     "others. Make the objects a multiple of the hosts, or give every rank the "
                     "same number of steps.",
                     channel, hosts.rbegin()->second, hosts.rbegin()->first, hosts.begin()->second,
                     hosts.begin()->first)});
  }
  return found;
}

Sightings assumed_master(const Evidence& evidence) {
  const RunPlan& run = evidence.run;
  if (run.previews.empty() || run.options.dry_run) return {};
  const LaunchPlan& preview = run.previews[0];
  const std::string& master = preview.distribution_hosts.empty()
                                  ? evidence.name(run.cluster.groups[0].hosts[0])
                                  : preview.master;
  if (master == evidence.name(0) || !evidence.went_wrong()) return {};
  const auto called_first = [](const HostOutcome& host) { return host.last_peer == 0U; };
  const bool was_called =
      runs_alone(evidence.hosts()[0]) && std::ranges::any_of(evidence.last().hosts, called_first);
  const std::string& script = run.inputs->entry_point_text;
  if (!was_called && !has_text(script, "algo-1") && !has_text(script, "hosts[0]")) return {};
  return {
      {fmt::format("The master is {}, and the script seems to take algo-1 for it. AWS shuffles "
                   "the hosts, so use MASTER_ADDR, or master_hostname in SM_TRAINING_ENV.",
                   master)}};
}

Sightings until_not_reached(const Evidence& evidence) {
  const RunOptions& options = evidence.run.options;
  if (options.until.empty() || options.dry_run || !evidence.has_completed()) return {};
  return {
      {fmt::format("The job ended by itself, and no line matched --until {}. Check the pattern, "
                   "and that the script trained at all.",
                   options.until)}};
}

Sightings fault_not_fired(const Evidence& evidence) {
  if (evidence.run.options.dry_run) return {};
  Sightings found;
  for (size_t index = 0; index < evidence.outcome.faults.size(); ++index) {
    const std::string& fault = evidence.run.cluster.faults[index].text;
    const FaultState state = evidence.outcome.faults[index];
    if (state == FaultState::waiting) {
      found.push_back(
          {fmt::format("The job ended before --fault {} happened, so it was not "
                       "tested. Check its time or pattern.",
                       fault)});
    } else if (state == FaultState::applied) {
      found.push_back(
          {fmt::format("--fault {} changed nothing for the job, so it was not tested. "
                       "Check its host, its time and its duration.",
                       fault)});
    }
  }
  return found;
}

}  // namespace smcluster::check
