#include "emulator/cluster/upload.hpp"

#include <fmt/format.h>

#include "emulator/storage/artifacts.hpp"

namespace smcluster {
namespace {

struct Artifact {
  const char* folder;
  const char* name;
  const char* loose_prefix;
};

Finding describe_clash(const MergedTree& tree, const Artifact& artifact) {
  const size_t others = tree.clashing_paths.size() - 1;
  return {"model-clash", Severity::warning,
          fmt::format("Hosts wrote different contents to /opt/ml/{}/{}{}, and AWS keeps one "
                      "version without saying "
                      "which. Save from one host, or put the host's name in the path. Each version "
                      "is in hosts/.",
                      artifact.folder, tree.clashing_paths[0],
                      others > 0 ? fmt::format(" and {} more", others) : ""),
          tree.clashing_hosts};
}

void pack(const MergedTree& tree, const fs::path& archive, Console& console,
          const std::function<void()>& check_in) {
  auto next_report = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  pack_archive(tree.members, archive, [&](uint64_t packed) {
    check_in();
    if (std::chrono::steady_clock::now() < next_report) return;
    next_report += std::chrono::seconds(2);
    console.say(fmt::format("packing {}: {} of {} MB", archive.filename().string(), packed >> 20U,
                            tree.bytes >> 20U));
  });
}

std::string upload(const Run& run, const Artifact& artifact, RunOutcome& outcome, Console& console,
                   const std::function<void()>& check_in) {
  const Job& job = run.plan.job;
  const MergedTree tree = merge_hosts(run.out / "hosts", run.plan.host_names(), artifact.folder);
  if (!tree.clashing_paths.empty()) outcome.findings.push_back(describe_clash(tree, artifact));
  if (!tree.has_files) return {};
  const bool deliver = !job.output_uri.empty() && run.locations.can_resolve(job.output_uri);
  const fs::path destination =
      deliver ? run.locations.resolve(job.output_uri, "S3OutputPath") / job.name / "output" : "";
  if (!job.compress_output) {
    copy_members(tree.members, run.out / artifact.name);
    if (deliver) copy_members(tree.members, destination / artifact.loose_prefix);
    return artifact.name;
  }
  std::string name = std::string(artifact.name) + ".tar.gz";
  pack(tree, run.out / name, console, check_in);
  if (deliver) copy_atomically(run.out / name, destination / name);
  return name;
}

}  // namespace

void upload_artifacts(const Run& run, RunOutcome& outcome, Console& console,
                      const std::function<void()>& check_in) {
  try {
    outcome.model_artifact = upload(run, {"model", "model", "model"}, outcome, console, check_in);
    outcome.output_artifact =
        upload(run, {"output/data", "output", "data"}, outcome, console, check_in);
  } catch (const std::system_error& error) {
    const bool full = error.code() == std::errc::no_space_on_device;
    throw std::runtime_error(fmt::format("{}. {}The hosts' files are kept in {}.", error.what(),
                                         full ? "Free some space, or choose another --out. " : "",
                                         (run.out / "hosts").string()));
  }
}

}  // namespace smcluster
