#pragma once

#include "emulator/guest/gpus.hpp"

namespace smcluster {

/// By the type's family. `local_gpu`, and any other family, get that of g5.
GpuModel gpu_model_of(std::string_view instance_type);

}  // namespace smcluster
