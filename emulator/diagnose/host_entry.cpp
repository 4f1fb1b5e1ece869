#include "emulator/diagnose/observation.hpp"
#include "emulator/diagnose/write_record.hpp"
#include "launcher/contract/names.hpp"
#include "launcher/run/machine.hpp"

namespace smcluster {
namespace {

/// Leaves what the platform, the job and the launcher set.
void drop_inherited(Environment& env, const Environment& at_start, const Environment& of_job) {
  const Words job_path = split(value_of(of_job, "PYTHONPATH"), ":");
  Words python_path = split(value_of(env, "PYTHONPATH"), ":");
  std::erase_if(python_path, [&](const std::string& folder) {
    return !folder.starts_with("/opt/ml/") && !has_item(job_path, folder);
  });
  std::erase_if(env, [&](const auto& entry) {
    const auto& [name, value] = entry;
    if (of_job.contains(name)) return false;
    const auto before = at_start.find(name);
    // Shells, Python itself and the preload library set the named ones.
    return (before != at_start.end() && before->second == value) ||
           is_one_of(name, {"PATH", "PYTHONPATH", "PWD", "OLDPWD", "SHLVL", "_", "LC_CTYPE",
                            "LD_PRELOAD"});
  });
  for (const char* extended : {"PATH", "LD_PRELOAD"}) {
    if (of_job.contains(extended)) env[extended] = value_of(of_job, extended);
  }
  if (!python_path.empty()) env["PYTHONPATH"] = join(python_path, ":");
}

std::vector<ChannelRecord> describe_channels(const Run& run, size_t host) {
  std::vector<ChannelRecord> channels;
  for (const auto& data : run.channels) {
    if (!run.plan.place_in(data.channel, host)) continue;
    const Selection share = run.share_of(data, host);
    channels.push_back({.name = data.channel.name,
                        .mode = data.channel.mode,
                        .objects = share.size(),
                        .bytes = total_size(share)});
    if (!data.channel.sharded) continue;
    Words& keys = channels.back().keys.emplace();
    for (const Object* object : share) keys.push_back(object->key);
  }
  return channels;
}

std::string dns_check(const Run& run, const HostOutcome& outcome, const Observation& observation) {
  if (!observation.dns_check.empty()) return observation.dns_check;
  if (run.plan.starter == Starter::container_entrypoint) return "bypassed";
  if (ascii_lower(value_of(run.plan.job_environment(0), variable::studio)) == "true")
    return "bypassed";
  return observation.runner && !outcome.waits_for_name ? "passed" : "failed";
}

std::string last_lines(const std::string& log) {
  constexpr size_t count = 20;
  Words lines = split(log, "\r\n");
  lines.erase(lines.begin(), lines.end() - static_cast<ptrdiff_t>(std::min(count, lines.size())));
  for (auto& line : lines) line = line.size() > 400 ? line.substr(0, 400) + "..." : line;
  return join(lines, "\n");
}

}  // namespace

Observation observe_host(const Run& run, size_t attempt, size_t host) {
  const fs::path file = run.private_folder(attempt, host) / "journal";
  std::vector<Event> journal = decode_journal(is_present(file) ? read_file(file) : "");
  // Under loopback isolation, the kernel tells an interpreter its script's real path.
  const std::string real_folder = run.host_folder(host) / "";
  for (auto& event : journal) {
    for (auto& word : event.argv) word = replace_all(word, real_folder, "/opt/ml/");
  }
  ObservedJob job{"", EntryKind::command, shell_machine(run.source.folder)};
  if (!run.previews.empty()) {
    job.entry_point = run.previews[0].entry_point;
    job.entry = run.previews[0].entry;
  }
  Observation observation = observe(std::move(journal), job);
  const Environment of_job = run.plan.job_environment(host);
  if (!observation.runner && run.plan.starter == Starter::container_entrypoint) {
    observation.runner = {name_of(RunnerKind::process), run.command, of_job};
  } else if (observation.runner) {
    drop_inherited(observation.runner->env, run.host_environment(attempt, host), of_job);
  }
  return observation;
}

HostRecord describe_host(const Run& run, const HostOutcome& outcome, size_t host,
                         const Observation& observation, const std::string& address) {
  const Secrets& secrets = run.secrets;
  HostRecord entry{.name = run.plan.hosts[host].name,
                   .address = address,
                   .instance_type = run.plan.group_of(host).instance_type,
                   .exit_code = outcome.exit_code,
                   .resource_config = run.plan.config_files(host).resources,
                   .channels = describe_channels(run, host),
                   .dns_check = dns_check(run, outcome, observation)};
  if (outcome.start_time != Time()) {
    entry.start_time = outcome.start_time;
    entry.end_time = outcome.end_time;
  }
  if (!outcome.was_told_to_stop) entry.error = last_lines(secrets.masked(outcome.log_tail));
  if (const auto& runner = observation.runner)
    entry.runner = {runner->kind, secrets.masked(runner->argv), secrets.masked(runner->env)};
  for (const auto& rank : observation.ranks)
    entry.ranks.push_back({secrets.masked(rank.argv), secrets.masked(rank.env), rank.start_time});
  return entry;
}

}  // namespace smcluster
