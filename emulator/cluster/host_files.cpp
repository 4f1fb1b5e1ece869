#include "emulator/cluster/host_files.hpp"

#include "emulator/cluster/ssh_setup.hpp"
#include "emulator/storage/pipe_feeder.hpp"

namespace smcluster {
namespace {

void make_folder(const fs::path& path) {
  checked(mkdir(path.c_str(), 0755), "create", path.c_str());
}

void write_config(const Run& run, size_t host) {
  const fs::path folder = run.host_folder(host) / "input/config";
  const ConfigFiles files = run.plan.config_files(host);
  const Job& job = run.plan.job;
  write_file(folder / "hyperparameters.json", files.hyperparameters);
  write_file(folder / "inputdataconfig.json", files.input_data);
  write_file(folder / "resourceconfig.json", files.resources);
  if (!job.checkpoint_path.empty()) {
    write_file(folder / "checkpointconfig.json",
               py_dumps(PyDict{{"LocalPath", job.checkpoint_path}}));
  }
  if (job.tensorboard_config.empty()) return;
  write_file(folder / "tensorboardoutputconfig.json", job.tensorboard_config);
  make_folder(run.host_folder(host) / "output/tensorboard");
}

void restore_checkpoints(const Run& run, size_t attempt, size_t host) {
  const fs::path folder = run.paths(attempt, host).to_machine(run.plan.job.checkpoint_path);
  fs::create_directories(folder);
  if (run.options.dry_run) return;
  Objects stored;
  list_objects(run.checkpoint_store, "", stored);
  copy_objects(select_all(stored), folder);
}

void add_channels(const Run& run, HostView& view) {
  const fs::path data_folder = view.opt_ml / "input/data";
  for (const auto& data : run.channels) {
    const Channel& channel = data.channel;
    const auto place = run.plan.place_in(channel, view.index);
    if (!place) continue;
    if (channel.is_pipe()) {
      make_epoch_fifo(data_folder, channel.name, 0);
      continue;
    }
    make_folder(data_folder / channel.name);
    if (run.options.dry_run) continue;
    view.channels.push_back({data_folder / channel.name, data.base, run.share_of(data, view.index),
                             data.objects.size(), place->count, channel.read_only,
                             data.is_shared_folder()});
  }
  for (const auto& data : run.channels) {
    const fs::path listing = data_folder / (data.channel.name + "-manifest");
    if (data.listing.empty() || is_present(listing) || !run.plan.place_in(data.channel, view.index))
      continue;
    write_file(listing, data.listing);
  }
}

/// Secrets in larger files are the script's own artifacts, and must stay as they are.
void mask_files(const fs::path& folder, const Secrets& secrets) {
  constexpr off_t max_size = 4 << 20;
  if (fs::is_symlink(folder)) return;
  unlock_tree(folder, S_IRWXU);
  walk(folder, Links::keep, [&](const std::string& name, const struct stat& status, bool) {
    const fs::path path = folder / name;
    if (S_ISREG(status.st_mode) && status.st_size <= max_size && access(path.c_str(), R_OK) == 0) {
      const std::string text = read_file(path);
      const std::string masked = secrets.masked(text);
      if (masked != text) write_atomically(path, masked, status.st_mode & 0777);
    }
    return name != "data" || folder.filename() != "output";
  });
}

}  // namespace

HostView create_host_files(const Run& run, size_t attempt, size_t host) {
  HostView view{host, run.plan.hosts[host].name, run.host_folder(host),
                run.private_folder(attempt, host)};
  for (const char* folder : {"", "code", "input", "input/config", "input/data", "model", "output",
                             "output/data", "output/metrics", "output/metrics/sagemaker"}) {
    make_folder(view.opt_ml / folder);
  }
  write_config(run, host);
  copy_source(run.source, view.opt_ml / "code");
  add_channels(run, view);

  make_folder(view.private_folder);
  view.redirected = run.redirected_paths(attempt, host);
  if (!run.checkpoint_store.empty()) restore_checkpoints(run, attempt, host);
  if (run.has_ssh) {
    make_folder(view.private_folder / ".ssh");
    write_file(view.private_folder / ".ssh/environment",
               initial_login_environment(run, attempt, host), 0600);
  }
  view.shared_folders = {value_of(run.inherited, "HOME"), value_of(run.inherited, "XDG_CACHE_HOME"),
                         run.scratch, run.install_cache};
  return view;
}

void tidy_host_folders(const fs::path& hosts_folder, const Source& source, const Secrets& secrets) {
  for (const auto& name : names_in(hosts_folder)) {
    const fs::path host = hosts_folder / name;
    const fs::path data = host / "input/data";
    // A script may have put a link to the user's own files there.
    if (!fs::is_symlink(host / "input") && !fs::is_symlink(data)) {
      for (const auto& channel : names_in(data)) remove_tree(data / channel);
    }
    remove_unchanged_source(source, host / "code");
    if (secrets.empty()) continue;
    for (const char* folder : {"input", "output", "code"}) mask_files(host / folder, secrets);
  }
}

}  // namespace smcluster
