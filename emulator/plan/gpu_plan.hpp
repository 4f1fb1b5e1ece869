#pragma once

#include "emulator/plan/cluster_plan.hpp"

namespace smcluster {

/// What gives a group's hosts their GPUs, or hides the machine's from them.
Environment gpu_variables(const GroupPlan& group, const Environment& caller);

/// Of the lines of `nvidia-smi -L`, those that the caller's CUDA_VISIBLE_DEVICES leaves.
Words visible_gpus(std::string_view listing, const Environment& caller);

}  // namespace smcluster
