#include "launcher/contract/names.hpp"
#include "launcher/plan/draft.hpp"

namespace smcluster {
namespace {

RunnerKind runner_for(const TrainingEnv& env) {
  if (!env.in_distribution) return RunnerKind::process;
  if (env.is_on(hp::mpi)) return RunnerKind::mpi;
  if (env.is_on(hp::pytorch_ddp)) return RunnerKind::smdataparallel;
  if (env.is_on(hp::torch_distributed)) return RunnerKind::torchrun;
  if (env.is_on(hp::dataparallel)) return RunnerKind::smdataparallel;
  if (env.is_on(hp::xla)) return RunnerKind::pytorch_xla;
  return RunnerKind::process;
}

}  // namespace

void choose_for_pytorch(Draft& draft) {
  const TrainingEnv& env = draft.env;
  draft.set({{"MASTER_ADDR", env.master},
             {"MASTER_PORT", "7777"},
             {"NCCL_SOCKET_IFNAME", env.interface_name},
             {"NCCL_IB_DISABLE", "1"},
             {"NCCL_DEBUG", "WARN"}});
  if (!env.facts.torch_version.empty()) {
    draft.set({{"SM_DLC_TORCH_VERSION", env.facts.torch_version}});
  }
  draft.plan.runner = runner_for(env);
  draft.plan.captures_errors = !env.is_on(hp::native_launcher);
}

}  // namespace smcluster
