#pragma once

#include "launcher/plan/draft.hpp"

// What the mpi and smdataparallel runners share.

namespace smcluster {

struct CustomMpiOptions {
  Piece nccl_debug;  ///< NCCL_DEBUG=..., which the options may override.
  Words others;
};

CustomMpiOptions read_custom_options(const TrainingEnv& env, const char* hyperparameter);

/// `mpirun --host ... -np ... --allow-run-as-root`
void add_mpirun_start(Draft& draft, bool with_slots, const Piece& processes);
Piece total_processes(const Draft& draft);
void add_interface_options(Draft& draft);
void add_transport_options(Draft& draft);
/// `-x VARIABLE` for each.
void add_exports(Draft& draft, const Words& variables, const std::string& origin = {});
void add_nccl_and_path_exports(Draft& draft, const CustomMpiOptions& options);
/// AWS preloads a library that answers gethostname. Here ranks keep whatever the host preloads.
void add_preload_export(Draft& draft);

}  // namespace smcluster
