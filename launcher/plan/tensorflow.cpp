#include "launcher/contract/names.hpp"
#include "launcher/plan/draft.hpp"

namespace smcluster {
namespace {

Words with_port(Words hosts, const char* port) {
  for (auto& host : hosts) host.append(":").append(port);
  return hosts;
}

void set_tf_config(Draft& draft, const PyDict& cluster, const char* type, int index) {
  const PyDict task{{"index", index}, {"type", type}};
  const PyDict config{{"cluster", cluster}, {"environment", "cloud"}, {"task", task}};
  draft.handed_over.emplace_back("TF_CONFIG", py_dumps(config));
}

void plan_parameter_servers(Draft& draft) {
  const TrainingEnv& env = draft.env;
  const Words& members = env.distribution_hosts;
  if (!env.in_distribution || members.size() < 2) {
    throw InputError(
        "AWS's launcher fails on a parameter-server job unless every host is in a distribution "
        "group of two hosts or more; use one instance group, or another distribution");
  }
  const PyDict cluster{{"master", with_port({members.front()}, "2222")},
                       {"ps", with_port(members, "2223")},
                       {"worker", with_port({members.begin() + 1, members.end()}, "2222")}};
  const int rank = draft.host_rank();
  set_tf_config(draft, cluster, rank == 0 ? "master" : "worker", std::max(rank - 1, 0));

  // AWS takes these two from the numeric order, and TF_CONFIG from the group's.
  const auto numeric = static_cast<int>(
      std::find(env.hosts.begin(), env.hosts.end(), env.current_host) - env.hosts.begin());
  draft.plan.parameter_server = {py_dumps(cluster), numeric, numeric == 0 ? "" : env.hosts.front()};
  if (numeric == rank) return;
  draft.plan.findings.push_back(
      {"rendezvous-mismatch", Severity::warning,
       "AWS numbers ps tasks in numeric host order, but lists them in TF_CONFIG in the instance "
       "group's order, and the two differ here. Prefer MultiWorkerMirroredStrategy."});
}

/// The trials of a tuning job would otherwise share one folder.
void separate_model_dir(TrainingEnv& env) {
  if (find(env.reserved_parameters.items(), hp::tuning_metric) == nullptr) return;
  const PyValue* given = find(env.hyperparameters, "model_dir");
  const std::string folder = py_str(given != nullptr ? *given : PyValue());
  if (folder.starts_with(opt_ml::root)) return;
  const std::string job = value_of(env.facts.environment, "TRAINING_JOB_NAME", "None");
  assign(env.hyperparameters, "model_dir", folder + "/" + job + "/model");
}

}  // namespace

void choose_for_tensorflow(Draft& draft) {
  TrainingEnv& env = draft.env;
  separate_model_dir(env);
  draft.set({{"S3_REGION", value_of(draft.plan.environment, "SAGEMAKER_REGION")},
             {"S3_USE_HTTPS", "1"},
             {"TF_CPP_MIN_LOG_LEVEL", "1"}});
  draft.plan.captures_errors = true;
  if (env.is_on(hp::parameter_server) && env.hosts.size() > 1) return plan_parameter_servers(draft);
  if (!env.in_distribution) return;

  if (env.is_on(hp::mirrored) || env.is_on(hp::mirrored_as_announced)) {
    const PyDict cluster{{"worker", with_port(env.distribution_hosts, "8890")}};
    set_tf_config(draft, cluster, "worker", draft.host_rank());
  }
  if (env.is_on(hp::mpi)) {
    draft.plan.runner = RunnerKind::mpi;
  } else if (env.is_on(hp::dataparallel)) {
    draft.plan.runner = RunnerKind::smdataparallel;
  }
}

}  // namespace smcluster
