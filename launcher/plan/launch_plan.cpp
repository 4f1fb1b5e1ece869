#include "launcher/plan/launch_plan.hpp"

#include <array>

#include "launcher/contract/names.hpp"
#include "launcher/plan/draft.hpp"

namespace smcluster {
namespace {

constexpr int max_processes_per_host = 65536;

int processes_per_host(const TrainingEnv& env, RunnerKind runner) {
  const Hardware& hardware = env.facts.hardware;
  if (runner == RunnerKind::process) return 1;
  if (runner == RunnerKind::pytorch_xla) return hardware.gpus;
  const PyValue* given = find(env.framework_parameters.items(), hp::processes_per_host);
  if (given == nullptr) return hardware.gpus > 0 ? hardware.gpus : std::max(hardware.neurons, 1);
  const int count = parse_number<int>(py_str(*given)).value_or(-1);
  // AWS multiplies the value by the hosts for mpirun, which goes wrong for a string.
  const bool usable = given->as<PyInt>() != nullptr || runner == RunnerKind::torchrun;
  if (!usable || count < 1 || count > max_processes_per_host) {
    throw InputError(std::string(hp::processes_per_host) + " is " + py_dumps(*given) +
                     "; give a whole number from 1, without inner quotes");
  }
  return count;
}

Words install_command(const HostFacts& facts, EntryKind entry) {
  const bool package = entry == EntryKind::package;
  if (entry == EntryKind::command || (!package && !facts.has_requirements)) return {};
  Words command{facts.python, "-m", "pip", "install"};
  if (package) command.emplace_back(".");
  if (facts.has_requirements) append(command, {"-r", "requirements.txt"});
  return command;
}

std::string reserved_text(const TrainingEnv& env, const char* name, const std::string& fallback) {
  const PyValue& value = env.reserved_parameters.get(name);
  return value.is_none() ? fallback : py_str(value);
}

void choose_runner(Draft& draft) {
  LaunchPlan& plan = draft.plan;
  const TrainingEnv& env = draft.env;
  if (plan.framework == Framework::pytorch) {
    choose_for_pytorch(draft);
  } else if (plan.framework == Framework::tensorflow) {
    choose_for_tensorflow(draft);
  } else if (env.in_distribution && env.is_on(hp::mpi)) {
    plan.runner = RunnerKind::mpi;
  }
  plan.through_shell = plan.captures_errors;
  plan.processes_per_host = processes_per_host(env, plan.runner);
  if (uses_mpi(plan.runner) && !env.is_master()) plan.runner = RunnerKind::mpi_worker;
}

void hand_over_variables(Draft& draft) {
  OrderedVariables variables = draft.env.sm_variables();
  variables.insert(variables.end(), draft.handed_over.begin(), draft.handed_over.end());
  for (auto& [name, value] : variables) {
    if (has_text(name, "=") || has_item(name, '\0') || has_item(value, '\0')) {
      throw InputError("a hyperparameter would become the variable " + py_dumps(name) +
                       ", but no variable can hold NUL, or = in its name; remove that character");
    }
    draft.handed_over_names.push_back(name);
    draft.plan.environment[name] = std::move(value);
  }
  prepend_path(draft.plan.environment, "PYTHONPATH", opt_ml::code);
  draft.handed_over_names.emplace_back("PYTHONPATH");
}

void build_command(Draft& draft) {
  switch (draft.plan.runner) {
    case RunnerKind::process:
      return add_entry_point(draft);
    case RunnerKind::torchrun:
      return build_torchrun(draft);
    case RunnerKind::mpi:
      return build_mpirun(draft);
    case RunnerKind::smdataparallel:
      return build_smdataparallel(draft);
    case RunnerKind::pytorch_xla:
      return build_xla_spawn(draft);
    case RunnerKind::mpi_worker:
      return;
  }
}

}  // namespace

const char* name_of(RunnerKind kind) {
  constexpr std::array names{"process",        "torchrun",    "mpi",
                             "smdataparallel", "pytorch-xla", "mpi-worker"};
  return names.at(static_cast<size_t>(kind));
}

const char* name_of(Framework framework) {
  constexpr std::array names{"generic", "pytorch", "tensorflow"};
  return names.at(static_cast<size_t>(framework));
}

Framework framework_of(const Environment& environment) {
  const std::string module = value_of(environment, variable::training_module);
  if (module.empty()) return Framework::generic;
  if (module == pytorch_module) return Framework::pytorch;
  if (module == tensorflow_module) return Framework::tensorflow;
  throw InputError(std::string(variable::training_module) + " is " + module +
                   ", which this launcher does not know; use " + pytorch_module + " or " +
                   tensorflow_module + ", or run that framework's own with --launcher train");
}

EntryKind entry_kind(const std::string& entry_point, bool has_setup_py) {
  if (entry_point.ends_with(".sh")) return EntryKind::command;
  if (has_setup_py) return EntryKind::package;
  return entry_point.ends_with(".py") ? EntryKind::script : EntryKind::command;
}

int Draft::host_rank() const {
  const Words& hosts = env.distribution_hosts;
  return static_cast<int>(std::find(hosts.begin(), hosts.end(), env.current_host) - hosts.begin());
}

bool Draft::has_efa_rdma(std::string_view instance_type) {
  return is_one_of(instance_type, {"ml.p4d.24xlarge", "ml.p4de.24xlarge", "ml.trn1.32xlarge",
                                   "ml.p6e-gb200.36xlarge"});
}

bool Draft::has_efa(std::string_view instance_type) {
  return has_efa_rdma(instance_type) ||
         is_one_of(instance_type, {"ml.g4dn.8xlarge", "ml.g4dn.12xlarge", "ml.g5.48xlarge",
                                   "ml.p3dn.24xlarge", "ml.p5.48xlarge"});
}

LaunchPlan plan_launch(const HostFacts& facts, const ShellMachine& machine) {
  Draft draft(facts);
  const TrainingEnv& env = draft.env;
  if (env.entry_point.empty()) {
    throw InputError("the job names no entry point; set the hyperparameter sagemaker_program");
  }
  LaunchPlan& plan = draft.plan;
  plan.framework = framework_of(facts.environment);
  plan.environment = facts.environment;
  plan.current_host = env.current_host;
  plan.entry_point = env.entry_point;
  plan.entry = entry_kind(env.entry_point, facts.has_setup_py);
  plan.install = install_command(facts, plan.entry);
  plan.dns_hosts = env.hosts;
  plan.bypass_dns = ascii_lower(value_of(facts.environment, variable::studio)) == "true";
  plan.master = env.master;
  plan.distribution_hosts = env.distribution_hosts;
  const std::string default_region = value_of(facts.environment, "AWS_DEFAULT_REGION");
  draft.set({{"CURRENT_HOST", env.current_host},
             {"SAGEMAKER_JOB_NAME", reserved_text(env, hp::job_name, "")},
             {"SAGEMAKER_REGION", reserved_text(env, hp::region, default_region)}});

  choose_runner(draft);
  hand_over_variables(draft);
  build_command(draft);
  if (!draft.command.empty()) resolve_words(draft, machine);
  return std::move(plan);
}

Environment runner_environment(const LaunchPlan& plan) {
  Environment environment = plan.environment;
  if (plan.through_shell) {
    std::erase_if(environment, [](const auto& entry) { return !is_shell_name(entry.first); });
    environment["PWD"] = opt_ml::code;
  }
  return environment;
}

}  // namespace smcluster
