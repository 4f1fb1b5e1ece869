#include "emulator/diagnose/findings.hpp"

#include <fmt/format.h>

namespace smcluster {
namespace {

/// Whether the host started one process, with nothing that ties it to others.
bool runs_alone(const Observation& host) {
  if (!host.runner || host.runner->kind != name_of(RunnerKind::process) ||
      host.runner->env.contains("TF_CONFIG"))
    return false;
  return std::none_of(host.ranks.begin(), host.ranks.end(), [](const Rank& rank) {
    return !rank_number(rank.env).empty() || rank.env.contains("TF_CONFIG");
  });
}

void check_idle_gpus(const Evidence& evidence, Findings& findings) {
  const RunPlan& run = evidence.run;
  // Until it runs, a command may yet start a runner of its own.
  if (run.options.dry_run && (run.previews.empty() || run.previews[0].entry == EntryKind::command))
    return;
  for (size_t host = 0; host < evidence.hosts().size(); ++host) {
    const GroupPlan& group = run.cluster.group_of(host);
    if (group.hardware.gpus < 2 || !runs_alone(evidence.hosts()[host]) ||
        evidence.hosts()[host].ranks.size() > 1)
      continue;
    findings.push_back(
        {"idle-gpus",
         Severity::warning,
         fmt::format(
             "{} has {} GPUs, and without a distribution one process starts. Unless the script "
             "uses them all by itself, add a distribution or choose a smaller type.",
             group.instance_type, group.hardware.gpus),
         {evidence.name(host)}});
  }
}

void check_no_distribution(const Evidence& evidence, Findings& findings) {
  const auto& outcomes = evidence.last().hosts;
  if (evidence.run.options.dry_run || outcomes.size() < 2 ||
      evidence.last().ending != Ending::completed)
    return;
  if (std::any_of(outcomes.begin(), outcomes.end(),
                  [](const HostOutcome& host) { return host.talked; }))
    return;
  if (!std::all_of(evidence.hosts().begin(), evidence.hosts().end(), runs_alone)) return;
  findings.push_back(
      {"no-distribution", Severity::warning,
       "The job has several hosts and no distribution, and no host ever called another: each "
       "trained alone. Add a distribution, or use one host."});
}

void check_stale_current_host(const Evidence& evidence, Findings& findings) {
  const auto& hosts = evidence.hosts();
  const bool will_be_stale = evidence.run.options.dry_run &&
                             std::any_of(hosts.begin(), hosts.end(), [](const Observation& host) {
                               return host.runner && host.runner->kind == name_of(RunnerKind::mpi);
                             });
  for (size_t host = 0; host < hosts.size(); ++host) {
    const std::string& name = evidence.name(host);
    const bool stale = std::any_of(
        hosts[host].ranks.begin(), hosts[host].ranks.end(),
        [&](const Rank& rank) { return value_of(rank.env, "SM_CURRENT_HOST", name) != name; });
    const bool worker =
        hosts[host].runner && hosts[host].runner->kind == name_of(RunnerKind::mpi_worker);
    if (!stale && !(will_be_stale && worker)) continue;
    findings.push_back(
        {"stale-current-host",
         Severity::note,
         "mpirun gives every rank the master's SM_CURRENT_HOST, as on AWS. Use the MPI rank, or "
         "resourceconfig.json, to tell hosts apart.",
         {name}});
  }
}

void check_sigterm(const Evidence& evidence, Findings& findings) {
  for (size_t attempt = 0; attempt < evidence.attempts.size(); ++attempt) {
    const AttemptOutcome& outcome = evidence.outcome.attempts[attempt];
    if (outcome.ending == Ending::host_failed || outcome.ending == Ending::broken) continue;
    for (size_t host = 0; host < outcome.hosts.size(); ++host) {
      const auto& ranks = evidence.attempts[attempt][host].ranks;
      const HostOutcome& ended = outcome.hosts[host];
      const bool reached = ended.passed_sigterm_on ||
                           std::any_of(ranks.begin(), ranks.end(),
                                       [](const Rank& rank) { return rank.is_first_program; });
      if (!ended.was_told_to_stop || ended.exit_code == 0 || ranks.empty() || reached) continue;
      findings.push_back(
          {"sigterm-not-delivered",
           Severity::warning,
           "The stop signal went to the host's first program, which did not pass it on, as on AWS: "
           "the script was killed unwarned. Save checkpoints regularly, or make the script the "
           "ContainerEntrypoint.",
           {evidence.name(host)}});
    }
  }
}

void check_stall(const Evidence& evidence, Findings& findings) {
  if (evidence.outcome.stall.empty()) return;
  const bool recovered = evidence.last().ending == Ending::completed;
  findings.push_back(
      {"stalled", recovered ? Severity::note : Severity::warning,
       fmt::format(
           "No output and no work for a while{}: {}. Check that every host reaches the same "
           "rendezvous, and that none leaves early.",
           recovered ? ", before the job went on" : "", evidence.outcome.stall)});
}

void check_assumed_master(const Evidence& evidence, Findings& findings) {
  const RunPlan& run = evidence.run;
  const Ending ending = evidence.last().ending;
  if (run.previews.empty() || run.options.dry_run) return;
  const LaunchPlan& preview = run.previews[0];
  const std::string& master = preview.distribution_hosts.empty()
                                  ? evidence.name(run.cluster.groups[0].hosts[0])
                                  : preview.master;
  if (master == evidence.name(0)) return;
  if (ending != Ending::host_failed &&
      (ending == Ending::completed || evidence.outcome.stall.empty()))
    return;
  const std::string& text = run.inputs->entry_point_text;
  const auto& hosts = evidence.last().hosts;
  const bool called = runs_alone(evidence.hosts()[0]) &&
                      std::any_of(hosts.begin(), hosts.end(),
                                  [](const HostOutcome& host) { return host.last_peer == 0U; });
  if (!called && !has_text(text, "algo-1") && !has_text(text, "hosts[0]")) return;
  findings.push_back({"assumed-master", Severity::warning,
                      fmt::format("The master is {}, and the script seems to take algo-1 for it. "
                                  "AWS shuffles the hosts, so "
                                  "use MASTER_ADDR, or master_hostname in SM_TRAINING_ENV.",
                                  master)});
}

void check_unfired_faults(const Evidence& evidence, Findings& findings) {
  for (size_t i = 0; i < evidence.run.cluster.faults.size() && !evidence.run.options.dry_run; ++i) {
    const Fault& fault = evidence.run.cluster.faults[i];
    const FaultState state = evidence.outcome.faults[i];
    if (state == FaultState::fired) continue;
    findings.push_back(
        {"fault-not-fired", Severity::warning,
         state == FaultState::waiting
             ? fmt::format("The job ended before --fault {} happened, so it was not tested. Check "
                           "its time or pattern.",
                           fault.text)
             : fmt::format("--fault {} changed nothing for the job, so it was not tested. Check "
                           "its host, its time and its duration.",
                           fault.text)});
  }
}

void add_launchers_findings(const Evidence& evidence, Findings& findings) {
  const RunPlan& run = evidence.run;
  for (size_t host = 0; host < evidence.hosts().size(); ++host) {
    // Another launcher reports nothing, but does what the preview foresaw.
    const bool foreseen = run.guest.entry_is_launcher && !run.previews.empty();
    for (Finding finding : foreseen ? run.previews[run.cluster.hosts[host].group].findings
                                    : evidence.hosts()[host].findings) {
      finding.hosts = {evidence.name(host)};
      findings.push_back(std::move(finding));
    }
  }
}

Findings merged(const Findings& findings, const Words& all_hosts) {
  std::map<std::pair<std::string, std::string>, Finding> distinct;
  for (const auto& finding : findings) {
    const auto [known, is_new] = distinct.try_emplace({finding.id, finding.message}, finding);
    if (!is_new) append(known->second.hosts, finding.hosts);
  }
  Findings result;
  for (auto& [key, finding] : distinct) {
    Words& hosts = finding.hosts;
    std::sort(hosts.begin(), hosts.end(), [](const auto& a, const auto& b) {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    });
    hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
    if (hosts.empty()) hosts = all_hosts;
    result.push_back(std::move(finding));
  }
  return result;
}

}  // namespace

Findings collect_findings(const Evidence& evidence) {
  const Words names = evidence.run.cluster.host_names();
  const RunPlan& run = evidence.run;
  Findings findings;
  for (const auto& text : run.compiler_warnings)
    findings.push_back({"training-compiler", Severity::warning, text});
  for (const auto& metric : run.job().metrics) {
    if (metric.is_readable()) continue;
    findings.push_back(
        {"metric-ignored", Severity::warning,
         fmt::format("The metric {} is never read: its Regex needs RE2's syntax, and "
                     "parentheses around the number.",
                     metric.name)});
  }
  if (run.options.studio && run.hosts.size() > 1) {
    findings.push_back(
        {"studio-single-host", Severity::warning,
         "Studio Local Mode allows only one instance, so Studio itself would refuse this job."});
  }
  const std::string start = run.inputs->entry_point_text.substr(0, 4096);
  if (!run.previews.empty() && run.previews[0].entry == EntryKind::command &&
      !has_item(start, '\0') && has_text(start, "\r\n")) {
    findings.push_back({"crlf-script", Severity::warning,
                        run.previews[0].entry_point +
                            " has Windows line ends, which a shell takes for part of each "
                            "command, as on AWS. Save it with LF."});
  }
  findings.insert(findings.end(), evidence.outcome.findings.begin(),
                  evidence.outcome.findings.end());
  if (run.has_launcher) check_switches(run.cluster, findings);
  if (evidence.attempts.empty()) return merged(findings, names);
  check_rendezvous(names, evidence.hosts(), evidence.last().ending == Ending::completed, findings);
  for (const auto check :
       {add_launchers_findings, check_idle_gpus, check_no_distribution, check_stale_current_host,
        check_sigterm, check_stall, check_assumed_master, check_unfired_faults, check_files}) {
    check(evidence, findings);
  }
  return merged(findings, names);
}

}  // namespace smcluster
