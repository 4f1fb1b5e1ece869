#include "emulator/plan/gpu_plan.hpp"

#include <fmt/format.h>

#include "emulator/job/gpu_models.hpp"

namespace smcluster {
namespace {

constexpr const char* visible_devices = "CUDA_VISIBLE_DEVICES";

}  // namespace

Environment gpu_variables(const GroupPlan& group, const Environment& caller) {
  const int count = group.hardware.gpus;
  if (group.gpu_mode == GpuMode::off) return {{visible_devices, ""}};
  if (group.gpu_mode == GpuMode::stand_in) {
    const StandInGpus gpus{.count = count, .model = gpu_model_of(group.instance_type)};
    return {{stand_in_gpus_variable, encode_gpus(gpus)}};
  }
  // A host sees no more than its type has, and none that the caller may not use.
  Words shown = split(value_of(caller, visible_devices), ", ");
  for (int index = static_cast<int>(shown.size()); index < count; ++index)
    shown.push_back(std::to_string(index));
  shown.resize(static_cast<size_t>(count));
  return {{visible_devices, join(shown, ",")}, {real_gpus_variable, "1"}};
}

Words visible_gpus(std::string_view listing, const Environment& caller) {
  Words all = split(listing, "\n");
  std::erase_if(all, [](const std::string& line) { return !line.starts_with("GPU "); });
  if (!caller.contains(visible_devices)) return all;
  Words visible;
  for (const auto& id : split(value_of(caller, visible_devices), ", ")) {
    const auto named = std::ranges::find_if(all, [&](const std::string& line) {
      return line.starts_with(fmt::format("GPU {}:", id)) || has_text(line, "(UUID: " + id);
    });
    if (named == all.end()) break;  // CUDA reads no further either.
    visible.push_back(*named);
  }
  return visible;
}

}  // namespace smcluster
