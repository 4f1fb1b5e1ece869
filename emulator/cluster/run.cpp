#include "emulator/cluster/run.hpp"

#include <fmt/format.h>
#include <sched.h>

#include "emulator/cluster/inherited_environment.hpp"
#include "emulator/cluster/preflight.hpp"
#include "emulator/cluster/python_setup.hpp"
#include "emulator/cluster/ssh_setup.hpp"
#include "emulator/preload/shared_state.hpp"
#include "launcher/contract/names.hpp"

namespace smcluster {
namespace {

void hide_aws_account(Run& run) {
  const fs::path empty = run.scratch / "empty";
  write_file(empty, "");
  overlay(run.inherited, no_aws_account(empty));
}

void add_preload_library(Run& run) {
  run.preload_library = run.helpers / "libsmcluster-preload.so";
  if (!is_present(run.preload_library)) {
    throw std::runtime_error(run.preload_library.string() + " is missing; install smcluster again");
  }
  // LD_PRELOAD has no way to quote these.
  if (run.preload_library.string().find_first_of(" :") != std::string::npos) {
    fs::create_symlink(run.preload_library, run.scratch / "libsmcluster-preload.so");
    run.preload_library = run.scratch / "libsmcluster-preload.so";
  }
  run.inherited["LD_PRELOAD"] = run.preload_library;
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

fs::path Run::checkpoint_folder(size_t attempt, size_t host) const {
  const std::string& path = plan.job.checkpoint_path;
  if (path.starts_with("/opt/ml/")) return host_folder(host) / path.substr(8);
  return private_folder(attempt, host) / "root" / path.substr(1);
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
           {variable::python_layer, own},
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
  for (const fs::path& layer : {install_cache, private_folder(attempt, host)}) {
    if (layer.empty()) continue;
    prepend_path(environment, "PYTHONPATH", layer / "site");
    prepend_path(environment, "PATH", layer / "bin");
  }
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
  add_preload_library(run);
  choose_command(run);
  choose_python(run);
  preview_launches(run);
  if (!run.options.dry_run) require_tools(run);
  share_cores(run);
  prepare_install_cache(run);
  prepare_ssh(run);
}

}  // namespace smcluster
