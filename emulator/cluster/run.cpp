#include "emulator/cluster/run.hpp"

#include <fmt/format.h>
#include <sched.h>

#include "emulator/cluster/inherited_environment.hpp"
#include "emulator/cluster/preflight.hpp"
#include "emulator/cluster/python_setup.hpp"
#include "emulator/cluster/ssh_setup.hpp"
#include "emulator/guest/protocol.hpp"
#include "launcher/contract/names.hpp"

namespace smcluster {
namespace {

void hide_aws_account(Run& run) {
  const fs::path empty = run.scratch / "empty";
  write_file(empty, "");
  overlay(run.inherited, no_aws_account(empty));
}

/// A name for one of smcluster's own files that can stand in a list, which has no way to quote.
fs::path listable_helper(const Run& run, const char* name) {
  fs::path helper = run.helpers / name;
  if (!is_present(helper))
    throw std::runtime_error(helper.string() + " is missing; install smcluster again");
  const auto is_listable = [](const std::string& path) {
    return path.find_first_of(" \t\n:") == std::string::npos;
  };
  if (is_listable(helper)) return helper;
  if (!is_listable(run.short_scratch)) {
    throw std::runtime_error(
        "smcluster's own folder and TMPDIR both hold a space or a colon, and /tmp cannot be "
        "written; point TMPDIR at a folder with a plain name");
  }
  fs::create_symlink(helper, run.scratch / name);
  return run.short_scratch / name;
}

/// A container may run under an id that has no account, and so no home.
void provide_home(Run& run) {
  const std::string home = value_of(run.inherited, "HOME");
  if (is_present(home) && (home != "/" || access("/", W_OK) == 0)) return;
  fs::create_directory(run.scratch / "home");
  run.inherited["HOME"] = run.short_scratch / "home";
}

/// The first folder on the way that the machine lacks, so that a script's mkdir -p makes none
/// there.
std::string root_of_redirect(fs::path path) {
  if (path.empty() || part_below(path, opt_ml::root)) return {};
  while (!is_present(path.parent_path())) path = path.parent_path();
  return path;
}

/// Every rank would otherwise start a math thread for each of the machine's cores.
void share_cores(Run& run) {
  size_t ranks = 0;
  for (size_t i = 0; i < run.plan.groups.size(); ++i) {
    const GroupPlan& group = run.plan.groups[i];
    const int each = run.previews.empty()
                         ? std::max({1, group.hardware.gpus, group.hardware.neurons})
                         : run.previews[i].processes_per_host;
    ranks += group.hosts.size() * static_cast<size_t>(each);
  }
  const std::string threads =
      std::to_string(std::max<size_t>(1, static_cast<size_t>(machine_cpus()) / ranks));
  overlay(run.inherited, {{"OMP_NUM_THREADS", threads},
                          {"TF_NUM_INTRAOP_THREADS", threads},
                          {"OMPI_MCA_mpi_yield_when_idle", "1"}});
}

void choose_command(Run& run) {
  run.command = run.plan.command;
  if (run.plan.starter == Starter::own_launcher) run.command = {run.helpers / "smcluster-launcher"};
  const bool relative = has_text(run.command[0], "/") && !run.command[0].starts_with("/");
  if (run.plan.starter == Starter::other_launcher && relative)
    run.command[0] = fs::absolute(run.command[0]).lexically_normal();
}

}  // namespace

fs::path helpers_folder() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "libexec/smcluster";
}

int machine_cpus() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

PathMap Run::redirected_paths(size_t attempt, size_t host) const {
  std::vector<OwnFolder> folders;
  if (options.isolation == IsolationChoice::loopback)
    folders.push_back({opt_ml::root, host_folder(host)});
  if (!checkpoint_root.empty())
    folders.push_back(
        {checkpoint_root, private_folder(attempt, host) += "/root" + checkpoint_root});
  return PathMap(std::move(folders));
}

PathMap Run::paths(size_t attempt, size_t host) const {
  std::vector<OwnFolder> folders = redirected_paths(attempt, host).folders();
  const fs::path tmp = private_folder(attempt, host) / "tmp";
  if (options.isolation == IsolationChoice::loopback) {
    folders.push_back({short_scratch / tmp.lexically_relative(scratch), tmp});
  } else {
    folders.push_back({opt_ml::root, host_folder(host)});
    folders.push_back({.seen_as = "/tmp", .real = tmp, .is_layer = true});
  }
  return PathMap(std::move(folders));
}

Selection Run::share_of(const ChannelData& data, size_t host) const {
  const auto place = plan.place_in(data.channel, host);
  return place ? data.deal(place->index, place->count) : Selection();
}

Environment Run::ambient_environment(size_t attempt, size_t host) const {
  const fs::path own = private_folder(attempt, host);
  const Hardware& hardware = plan.group_of(host).hardware;
  Environment environment = inherited;
  overlay(environment,
          {{host_variable, fmt::format("{}:{}/state", host, attempt_scratch(attempt).string())},
           {variable::journal, own / "journal"},
           {variable::cpus, std::to_string(hardware.cpus)},
           {variable::gpus, std::to_string(hardware.gpus)},
           {variable::neurons, std::to_string(hardware.neurons)}});
  if (options.isolation != IsolationChoice::loopback) return environment;
  // Open MPI 5 would ask the kernel whether eth0 leads to a peer, and the kernel has no eth0.
  overlay(environment, {{"TMPDIR", short_scratch / own.lexically_relative(scratch) / "tmp"},
                        {"OMPI_MCA_reachable", "^netlink"},
                        {"PRTE_MCA_prtereachable", "^netlink"}});
  return environment;
}

Environment Run::host_environment(size_t attempt, size_t host) const {
  Environment environment = ambient_environment(attempt, host);
  overlay(environment, plan.job_environment(host));
  if (plan.job.environment.contains("LD_PRELOAD"))
    prepend_path(environment, "LD_PRELOAD", preload_library);
  // The job may set PATH and PYTHONPATH, and what pip installed must still be found.
  prepend_path(environment, "PYTHONPATH", python_hook);
  const auto add_layer = [&](const fs::path& layer) {
    prepend_path(environment, variable::python_layers, layer);
    prepend_path(environment, "PATH", layer / "bin");
  };
  if (!install_cache.empty()) add_layer(install_cache / install_cache::layer);
  add_layer(short_scratch / private_folder(attempt, host).lexically_relative(scratch) / "python");
  return environment;
}

void prepare_hosts(Run& run, const Environment& caller) {
  run.helpers = helpers_folder();
  run.inherited = inherited_environment(caller, fs::current_path(), run.plan.host_names(),
                                        run.options.aws_credentials);
  run.secrets.add_from(run.inherited);
  run.inherited.try_emplace("LD_LIBRARY_PATH");  // mpirun warns if it is unset.
  // AWS's images set the first two. gRPC's own resolver would bypass the preload library.
  overlay(run.inherited, {{"PYTHONUNBUFFERED", "1"},
                          {"PYTHONDONTWRITEBYTECODE", "1"},
                          {"GRPC_DNS_RESOLVER", "native"},
                          {"CUDA_VISIBLE_DEVICES", ""}});
  if (run.options.dry_run) run.inherited[variable::dry_run] = "1";
  if (!run.options.aws_credentials) hide_aws_account(run);
  run.preload_library = listable_helper(run, "libsmcluster-preload.so");
  run.python_hook = listable_helper(run, "python");
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  overlay(run.inherited, {{"LD_PRELOAD", run.preload_library},
                          {"SMCLUSTER_START_TIME", std::to_string(now.count())}});
  run.checkpoint_root = root_of_redirect(run.plan.job.checkpoint_path);
  provide_home(run);
  choose_command(run);
  choose_python(run);
  preview_launches(run);
  if (!run.options.dry_run) require_tools(run);
  share_cores(run);
  choose_installer(run);
  prepare_ssh(run);
}

}  // namespace smcluster
