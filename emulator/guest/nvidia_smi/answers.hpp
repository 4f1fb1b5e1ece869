#pragma once

#include "emulator/guest/gpus.hpp"

namespace smcluster {

struct SmiQuestion {
  enum class Kind { overview, list, gpu_fields, process_fields };

  Kind kind = Kind::overview;
  Words fields;
  Words format;
  Words ids;  ///< Indices or UUIDs; empty for every GPU.
};

/// What nvidia-smi prints about idle GPUs. Throws InputError with its complaint.
std::string answer(const SmiQuestion& question, const StandInGpus& gpus);

}  // namespace smcluster
