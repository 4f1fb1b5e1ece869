#pragma once

#include "launcher/support/text.hpp"

namespace smcluster {

/// Set in a host whose GPUs are the stand-in's. Python's hook and nvidia-smi read it.
inline constexpr const char* stand_in_gpus_variable = "SMCLUSTER_GPUS";
/// Set in a host that has the machine's GPUs, so that Python's hook reports their use.
inline constexpr const char* real_gpus_variable = "SMCLUSTER_REAL_GPUS";

struct GpuModel {
  std::string name;
  int major = 0;  ///< Its compute capability.
  int minor = 0;
  int mebibytes = 0;
  int multiprocessors = 0;
};

struct StandInGpus {
  int count = 0;
  GpuModel model;
};

inline std::string encode_gpus(const StandInGpus& gpus) {
  const GpuModel& model = gpus.model;
  std::string text;
  for (const int number :
       {gpus.count, model.major, model.minor, model.mebibytes, model.multiprocessors})
    text += std::to_string(number) + ",";
  return text + model.name;
}

/// None of them, if the text is not encode_gpus's.
inline StandInGpus decode_gpus(std::string_view text) {
  const Words fields = split(text, ",");
  if (fields.size() != 6) return {};
  const auto number = [&](size_t field) { return parse_number<int>(fields[field]).value_or(0); };
  return {.count = number(0),
          .model = {.name = fields[5],
                    .major = number(1),
                    .minor = number(2),
                    .mebibytes = number(3),
                    .multiprocessors = number(4)}};
}

}  // namespace smcluster
