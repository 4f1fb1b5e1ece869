#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "emulator/diagnose/findings.hpp"
#include "launcher/contract/names.hpp"

namespace smcluster {
namespace {

void check_empty_shards(const Evidence& evidence, Findings& findings) {
  for (const auto& data : evidence.run.inputs->channels) {
    for (size_t host = 0;
         data.channel.sharded && !data.objects.empty() && host < evidence.hosts().size(); ++host) {
      const auto place = evidence.run.cluster.place_in(data.channel, host);
      if (!place || place->index < data.objects.size()) continue;
      findings.push_back(
          {"empty-shard",
           Severity::warning,
           fmt::format("Channel {} has {} object(s) for {} hosts, and ShardedByS3Key deals whole "
                       "objects, so "
                       "some hosts get none. Split the data, or use FullyReplicated.",
                       data.channel.name, data.objects.size(), place->count),
           {evidence.name(host)}});
    }
  }
}

/// The paths below /opt/ml that the last lines of a log complain of.
std::set<std::string> missing_paths(const std::string& log) {
  static const RE2 complaint(
      "(?i)no such file|not ?found|not exist|cannot (open|stat|access)|can't open|unable to "
      "open|failed to (open|find)",
      RE2::Latin1);
  static const RE2 absolute(R"((/opt/ml/[^\s'":;,()\[\]]*[^\s'":;,()\[\].]))", RE2::Latin1);
  static const RE2 relative(R"(No such file or directory: '([^/'][^']*)')", RE2::Latin1);
  std::set<std::string> paths;
  for (const auto& line : split(log, "\r\n")) {
    if (!RE2::PartialMatch(line, complaint)) continue;
    std::string path;
    for (re2::StringPiece rest(line); RE2::FindAndConsume(&rest, absolute, &path);)
      paths.insert(path);
    if (RE2::PartialMatch(line, relative, &path))
      paths.insert((fs::path(opt_ml::code) / path).lexically_normal());
  }
  std::erase_if(paths, [](const std::string& path) { return !path.starts_with("/opt/ml/"); });
  return paths;
}

bool host_has(const RunPlan& run, size_t host, const std::string& path) {
  for (const auto& channel : run.hosts[host].channels) {
    const ChannelData& data = *channel.data;
    const std::string folder = fmt::format("{}/{}", opt_ml::data, data.channel.name);
    if (!(path + "/").starts_with(folder + "/")) continue;
    // Channels may have been mounts, which are gone by now.
    const Selection share = channel.objects();
    return std::any_of(share.begin(), share.end(), [&](const Object* object) {
      return (folder + "/" + object->key + "/").starts_with(path + "/");
    });
  }
  return is_present(run.hosts[host].paths.to_machine(path));
}

void check_file_on_other_host(const Evidence& evidence, Findings& findings) {
  const auto failed = evidence.last().failed_host;
  if (!failed) return;
  const auto& runner = evidence.hosts()[*failed].runner;
  // Under MPI the leader reports the failure of a rank on any host.
  const bool speaks_for_all =
      runner &&
      is_one_of(runner->kind, {name_of(RunnerKind::mpi), name_of(RunnerKind::smdataparallel)});
  for (const auto& path : missing_paths(evidence.last().hosts[*failed].log_tail)) {
    Words holders;
    Words others;
    for (size_t host = 0; host < evidence.hosts().size(); ++host) {
      (host_has(evidence.run, host, path) ? holders : others).push_back(evidence.name(host));
    }
    if (holders.empty() || others.empty() ||
        (!speaks_for_all && has_item(holders, evidence.name(*failed))))
      continue;
    findings.push_back(
        {"file-on-other-host", Severity::warning,
         fmt::format(
             "{} is on {} but not on {}: hosts share no disk. Write it once on each host, or send "
             "it over the network.",
             path, holders[0], speaks_for_all ? others[0] : evidence.name(*failed)),
         speaks_for_all ? others : Words{evidence.name(*failed)}});
  }
}

/// As opposed to pip, or to whatever prepared the host before the first rank.
bool was_written_by_script(const struct stat& status, const Observation& host) {
  // A file's time comes from a clock that ticks this often at least. Python starts more slowly.
  constexpr Duration tick{10};
  const Time written{std::chrono::nanoseconds(nanoseconds(status.st_ctim))};
  const auto had_started = [&](const Rank& rank) {
    const bool is_python = fs::path(rank.argv[0]).filename().string().starts_with("python");
    return rank.start_time - (is_python ? Duration() : tick) < written;
  };
  const auto was_running = [&](const Span& pip) {
    return pip.start < written && written < pip.end - tick;
  };
  return std::any_of(host.ranks.begin(), host.ranks.end(), had_started) &&
         std::none_of(host.installs.begin(), host.installs.end(), was_running);
}

/// The first file of the script's below `folder` that passes the test; empty if there is none.
std::string find_file(const fs::path& folder, const Observation& host,
                      const std::function<bool(const std::string&)>& test) {
  std::string found;
  try {
    walk(folder, Links::keep, [&](const std::string& path, const struct stat& status, bool) {
      if (found.empty() && S_ISREG(status.st_mode) && test(path) &&
          was_written_by_script(status, host))
        found = path;
      return found.empty() &&
             !is_one_of(path, {"input", "code/build", "output/data", "output/metrics",
                               "output/tensorboard"}) &&
             !path.ends_with("__pycache__") && !path.ends_with(".egg-info");
    });
  } catch (const std::system_error&) {
    return found;  // The script locked a folder; what was found before it still counts.
  }
  return found;
}

void check_no_model(const Evidence& evidence, Findings& findings) {
  const RunPlan& run = evidence.run;
  const RunOutcome& outcome = evidence.outcome;
  if (evidence.last().ending != Ending::completed || run.options.dry_run ||
      !outcome.machine_error.empty())
    return;
  const bool is_explained = std::any_of(findings.begin(), findings.end(), [](const Finding& other) {
    return other.id == "no-model";
  });
  if (!outcome.model_artifact.empty() || is_explained) return;
  if (!run.checkpoint_store.empty() && !names_in(run.checkpoint_store).empty()) return;
  std::set<std::string> given{"output/success", "output/failure"};
  for (const auto& file : run.inputs->source.files) given.insert("code/" + file.key);
  const auto is_model = [](const std::string& path) {
    return is_one_of(fs::path(path).extension().string(),
                     {".pt", ".pth", ".bin", ".safetensors", ".ckpt", ".h5", ".keras", ".pb",
                      ".onnx", ".pkl", ".joblib", ".npz"});
  };
  // If the script did leave output data, only what looks like a model counts as lost.
  const auto is_lost = [&](const std::string& path) {
    return !given.contains(path) && !path.ends_with(".log") &&
           (outcome.output_artifact.empty() || is_model(path));
  };
  for (size_t host = 0; host < evidence.hosts().size(); ++host) {
    std::string place = opt_ml::root;
    std::string file = find_file(run.hosts[host].root, evidence.hosts()[host], is_lost);
    if (file.empty()) {
      place = "/tmp";
      file = find_file(run.hosts[host].private_folder / "tmp", evidence.hosts()[host], is_model);
    }
    if (file.empty()) continue;
    findings.push_back(
        {"no-model",
         Severity::warning,
         fmt::format(
             "The script saved {}/{}, which SageMaker does not collect, and no model. Save to "
             "/opt/ml/model (SM_MODEL_DIR).",
             place, file),
         {evidence.name(host)}});
    return;
  }
}

}  // namespace

void check_files(const Evidence& evidence, Findings& findings) {
  check_empty_shards(evidence, findings);
  check_file_on_other_host(evidence, findings);
  check_no_model(evidence, findings);
}

}  // namespace smcluster
