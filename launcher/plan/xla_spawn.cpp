#include "launcher/plan/draft.hpp"

namespace smcluster {

void build_xla_spawn(Draft& draft) {
  const TrainingEnv& env = draft.env;
  if (env.facts.hardware.gpus == 0) {
    throw InputError("pytorchxla needs GPUs, and " + env.instance_type +
                     " has none; choose a GPU instance type, such as ml.g5.12xlarge");
  }
  if (draft.plan.entry != EntryKind::script) {
    throw InputError("pytorchxla cannot start " + env.entry_point +
                     "; give a .py entry point, in a source folder without setup.py");
  }
  Words workers;
  for (const auto& host : env.distribution_hosts) {
    workers.push_back("localservice:" + std::to_string(workers.size()) + ";" + host + ":43857");
  }
  const std::string gpus = std::to_string(env.facts.hardware.gpus);
  draft.set({{"NCCL_DEBUG", "info"},
             {"NCCL_PROTO", "simple"},
             {"FI_EFA_USE_DEVICE_RDMA", "1"},
             {"OFI_NCCL_NIC_DUP_CONNS", gpus},
             {"GPU_NUM_DEVICES", gpus},
             {"XRT_HOST_ORDINAL", std::to_string(draft.host_rank())},
             {"XRT_SHARD_WORLD_SIZE", std::to_string(workers.size())},
             {"XRT_WORKERS", join(workers, "|")}});
  if (workers.size() > 1) draft.set({{"XRT_MESH_SERVICE_ADDRESS", env.master + ":53957"}});

  draft.add({env.facts.python, "-m", "torch_xla.distributed.xla_spawn", "--num_gpus", gpus});
  add_script_and_arguments(draft);
}

}  // namespace smcluster
