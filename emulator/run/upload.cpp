#include "emulator/run/upload.hpp"

#include <fmt/format.h>

#include "emulator/storage/artifacts.hpp"
#include "launcher/contract/names.hpp"

namespace smcluster {
namespace {

struct Artifact {
  const char* folder;
  const char* name;
  const char* loose_prefix;
};

void unlock_folder(const fs::path& folder) {
  struct stat status {};
  if (lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
      (status.st_mode & S_IXUSR) == 0)
    chmod(folder.c_str(), status.st_mode | S_IRUSR | S_IXUSR);
}

class Uploader {
 public:
  Uploader(const RunPlan& plan, RunOutcome& outcome, Console& console,
           const std::function<void()>& check_in)
      : plan_(plan), outcome_(outcome), console_(console), check_in_(check_in) {}

  /// Returns its name in the run's folder; empty if there is nothing.
  std::string upload(const Artifact& artifact) {
    const MergedTree tree = merge_hosts(find_trees(artifact), check_in_);
    if (!tree.clashing_paths.empty()) {
      outcome_.upload.clashes.push_back(
          {.folder = artifact.folder, .paths = tree.clashing_paths, .hosts = tree.clashing_hosts});
    }
    if (!tree.has_files) return {};
    const bool compress = plan_.job().compress_output;
    std::string name = std::string(artifact.name) + (compress ? ".tar.gz" : "");
    compress ? pack(tree, name) : copy_members(tree.members, plan_.out.root / name, check_in_);
    const fs::path& folder = plan_.inputs->artifacts;
    if (!folder.empty()) offer(name, folder / (compress ? name : artifact.loose_prefix));
    return name;
  }

 private:
  /// A script may have put a link in place of the folder.
  std::vector<HostTree> find_trees(const Artifact& artifact) {
    std::vector<HostTree> trees;
    for (const auto& host : plan_.hosts) {
      const std::string& name = host.name;
      const PathMap& paths = host.paths;
      // AWS's agent is root, and reads whatever permissions the script left.
      for (const fs::path& above : {host.root, host.root / "output"}) unlock_folder(above);
      const fs::path plain = paths.to_machine(artifact.folder);
      const fs::path root = paths.resolve(artifact.folder).value_or("");
      if (paths.is_own(root) && fs::is_directory(root)) {
        unlock_tree(root, S_IRUSR | S_IXUSR);
        trees.push_back({.host = name, .root = root, .paths = paths});
      } else if (root != plain || is_present(plain)) {
        outcome_.upload.replaced_folders.push_back({.folder = artifact.folder, .host = name});
      }
    }
    return trees;
  }

  void pack(const MergedTree& tree, const std::string& name) {
    auto next_report = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    pack_archive(tree.members, plan_.out.root / name, [&](uint64_t packed) {
      check_in_();
      if (std::chrono::steady_clock::now() < next_report) return;
      next_report += std::chrono::seconds(2);
      console_.say(fmt::format("packing {}: {} of {} MB", name, packed >> 20U, tree.bytes >> 20U));
    });
  }

  /// What is there may be the model of a job on AWS, or that of an earlier run that did better.
  void offer(const std::string& name, const fs::path& destination) {
    std::error_code missing;
    const bool is_taken = fs::exists(fs::symlink_status(destination, missing));
    const bool completed =
        outcome_.attempts.back().ending == Ending::completed && outcome_.machine_error.empty();
    const bool is_ours = is_replaceable(destination);
    if (!is_taken || (completed && is_ours))
      return deliver(plan_.out.root / name, destination, check_in_);
    outcome_.upload.kept.push_back({.destination = destination, .name = name, .is_ours = is_ours});
  }

  const RunPlan& plan_;
  RunOutcome& outcome_;
  Console& console_;
  const std::function<void()>& check_in_;
};

}  // namespace

void upload_artifacts(const RunPlan& plan, RunOutcome& outcome, Console& console,
                      const std::function<void()>& check_in) {
  try {
    Uploader uploader(plan, outcome, console, check_in);
    outcome.upload.model = uploader.upload({opt_ml::model, "model", "model"});
    outcome.upload.output = uploader.upload({"/opt/ml/output/data", "output", "data"});
  } catch (const std::system_error& error) {
    const bool full = error.code() == std::errc::no_space_on_device;
    throw std::runtime_error(fmt::format("{}. {}The hosts' files are kept in {}.", error.what(),
                                         full ? "Free some space, or choose another --out. " : "",
                                         plan.out.hosts().string()));
  }
}

}  // namespace smcluster
