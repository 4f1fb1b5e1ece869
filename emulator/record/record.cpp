#include "emulator/record/record.hpp"

#include <fmt/chrono.h>

#include "emulator/record/findings.hpp"
#include "launcher/contract/unicode.hpp"

namespace smcluster {
namespace {

constexpr size_t max_record_bytes = 4096 * megabyte;
/// Indenting the host lists of a large cluster would double the file.
constexpr size_t max_indented_hosts = 32;

struct FinalStatus {
  const char* status;
  const char* secondary;
  const char* message;
};

FinalStatus final_status(const RunOutcome& outcome) {
  const Ending ending =
      outcome.machine_error.empty() ? outcome.attempts.back().ending : Ending::broken;
  if (ending == Ending::completed) return {"Completed", "Completed", "Training job completed"};
  if (ending == Ending::host_failed || ending == Ending::broken)
    return {"Failed", "Failed", "Training job failed"};
  if (ending == Ending::timed_out)
    return {"Stopped", "MaxRuntimeExceeded", "Training job exceeded its time limit"};
  return {"Stopped", "Stopped", "Training job stopped"};
}

Json failure_reason(const Run& run, const RunOutcome& outcome) {
  std::string reason = "InternalServerError: " + outcome.machine_error;
  if (outcome.machine_error.empty()) {
    const auto failed = outcome.attempts.back().failed_host;
    if (!failed) return nullptr;
    const fs::path file = run.host_folder(*failed) / "output/failure";
    const bool readable = fs::is_regular_file(file) && access(file.c_str(), R_OK) == 0;
    reason =
        fmt::format("AlgorithmError: {}, exit code: {}", readable ? read_file(file, 65536) : "",
                    outcome.attempts.back().hosts[*failed].exit_code.value_or(1));
  }
  // Masked first, since the cut may fall inside a secret.
  reason = run.secrets.masked(reason);
  std::string_view rest = reason;
  for (int kept = 0; kept < 1024 && !rest.empty(); ++kept) take_character(rest);
  return reason.substr(0, reason.size() - rest.size());
}

Json transitions(const RunOutcome& outcome, const FinalStatus& final, Time end) {
  std::vector<Transition> all = outcome.transitions;
  all.push_back({final.secondary, final.message, end});
  Json list = Json::array();
  for (size_t i = 0; i < all.size(); ++i) {
    list.push_back({{"status", all[i].status},
                    {"message", all[i].message},
                    {"start_time", time_text(all[i].time)},
                    {"end_time", time_text(all[std::min(i + 1, all.size() - 1)].time)}});
  }
  return list;
}

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json head_of_record(const Run& run, const RunOutcome& outcome, const Isolation& isolation) {
  const FinalStatus final = final_status(outcome);
  const Time end = Clock::now();
  std::string failed;
  if (!outcome.attempts.empty()) {
    if (const auto host = outcome.attempts.back().failed_host) failed = run.plan.hosts[*host].name;
  }
  Json metrics = Json::object();
  for (const auto& [name, metric] : outcome.metrics)
    metrics[name] = {{"value", metric.value}, {"time", time_text(metric.time)}};
  return {{"format", record_format},
          {"job", run.plan.job.name},
          {"status", final.status},
          {"secondary_status", final.secondary},
          {"failure_reason", failure_reason(run, outcome)},
          {"failed_host", or_null(failed)},
          {"isolation", isolation.name()},
          {"framework", name_of(run.plan.framework)},
          {"dry_run", run.options.dry_run},
          {"procs_per_host", or_null(run.options.processes_per_host)},
          {"seed", or_null(run.options.seed)},
          {"faults", run.options.faults},
          {"start_time", time_text(outcome.transitions.front().time)},
          {"end_time", time_text(end)},
          {"transitions", transitions(outcome, final, end)},
          {"metrics", metrics},
          {"model", or_null(outcome.model_artifact)},
          {"output", or_null(outcome.output_artifact)}};
}

class RecordWriter {
 public:
  RecordWriter(const Run& run, const RunOutcome& outcome, const Isolation& isolation)
      : evidence_{run, outcome}, isolation_(isolation), file_(run.out / "record.json") {}

  Json write() {
    const Run& run = evidence_.run;
    const size_t attempts = evidence_.outcome.attempts.size();
    Json summary = head_of_record(run, evidence_.outcome, isolation_);
    run.secrets.mask(summary["faults"]);
    const std::string head = to_text(summary, 2);
    file_.write(head.substr(0, head.rfind("\n}")) + ",\n\"attempts\": [");
    for (size_t attempt = 1; attempt < attempts; ++attempt) {
      file_.write(
          fmt::format(R"({}{{"status": "Interrupted", "hosts": [)", attempt > 1 ? ",\n" : ""));
      write_hosts(attempt);
      file_.write("]}");
    }
    file_.write("],\n\"hosts\": [\n");
    summary["hosts"] = attempts > 0 ? write_hosts(attempts) : Json::array();

    Json& findings = summary["findings"] = Json::array();
    for (const auto& finding : collect_findings(evidence_)) {
      findings.push_back({{"id", finding.id},
                          {"severity", name_of(finding.severity)},
                          {"hosts", finding.hosts},
                          {"message", run.secrets.masked(finding.message)}});
    }
    file_.write("\n],\n\"findings\": " + to_text(findings, 2) + "\n}\n");
    file_.commit();
    return summary;
  }

 private:
  /// Only what the job's text can reach, so that a secret such as "algo" spares the structure.
  void mask_host(Json& entry) const {
    const Secrets& secrets = evidence_.run.secrets;
    for (const char* field : {"error", "ranks"}) secrets.mask(entry[field]);
    if (entry["runner"].is_null()) return;
    for (const char* field : {"argv", "env"}) secrets.mask(entry["runner"][field]);
  }

  Json write_hosts(size_t attempt) {
    const Run& run = evidence_.run;
    const size_t count = run.plan.hosts.size();
    auto& observations = evidence_.attempts.emplace_back();
    Json summaries = Json::array();
    for (size_t host = 0; host < count; ++host) {
      Observation observation = observe_host(run, attempt, host);
      Json entry =
          describe_host(run, evidence_.outcome.attempts[attempt - 1].hosts[host], host, observation,
                        address_text(isolation_.first_address() + static_cast<uint32_t>(host)));
      mask_host(entry);
      file_.write(to_text(entry, count <= max_indented_hosts ? 2 : -1) +
                  (host + 1 < count ? ",\n" : ""));

      for (const char* bulk : {"resource_config", "channels", "ranks"}) entry.erase(bulk);
      if (observation.runner) {
        std::erase_if(observation.runner->env, [](const auto& variable) {
          return !variable.first.starts_with("MASTER_") && variable.first != "TF_CONFIG";
        });
        run.secrets.mask(entry["runner"]["env"] = observation.runner->env);
      }
      summaries.push_back(std::move(entry));
      observations.push_back(std::move(observation));
    }
    return summaries;
  }

  Evidence evidence_;
  const Isolation& isolation_;
  PendingFile file_;
};

}  // namespace

std::string time_text(Time time) {
  const auto milliseconds = std::chrono::duration_cast<Duration>(time.time_since_epoch()).count();
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03}Z",
                     fmt::gmtime(static_cast<std::time_t>(milliseconds / 1000)),
                     milliseconds % 1000);
}

Json write_record(const Run& run, const RunOutcome& outcome, const Isolation& isolation) {
  return RecordWriter(run, outcome, isolation).write();
}

void write_record_of_killed_run(const Run& run) {
  const Json record = {{"format", record_format},
                       {"job", run.plan.job.name},
                       {"status", "Stopped"},
                       {"failure_reason", "smcluster was killed before it could observe the hosts"},
                       {"isolation", nullptr},
                       {"hosts", Json::array()},
                       {"findings", Json::array()}};
  write_atomically(run.out / "record.json", to_text(record, 2) + "\n");
}

Json read_record(const fs::path& run) {
  const fs::path file = fs::is_directory(run) ? run / "record.json" : run;
  if (!is_present(file))
    throw InputError(file.string() + " does not exist; give the folder of a finished run");
  Json record = read_json(file, max_record_bytes);
  if (!member(record, "format").is_number() || !member(record, "hosts").is_array()) {
    throw InputError(file.string() + " is not a run's record; give the folder that --out named");
  }
  if (record["format"] > record_format) {
    throw InputError(fmt::format("{} has format {}, from a newer smcluster; upgrade this one",
                                 file.string(), to_text(record["format"])));
  }
  return record;
}

}  // namespace smcluster
