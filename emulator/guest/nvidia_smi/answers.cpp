#include "emulator/guest/nvidia_smi/answers.hpp"

#include <array>
#include <cstdio>
#include <map>

#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

constexpr const char* driver_version = "580.65.06";

struct Reading {
  std::string value;
  std::string unit;
  std::string heading;  ///< Where that is not the name that was asked.
};

std::string with_index(const char* pattern, int index) {
  std::array<char, 64> text{};
  snprintf(text.data(), text.size(), pattern, index);
  return text.data();
}

/// The stand-in's Python takes a GPU's index from the end of this.
std::string uuid_of(int index) {
  return with_index("GPU-00000000-0000-0000-0000-%012d", index);
}

Reading read_field(const std::string& field, const StandInGpus& gpus, int index) {
  const GpuModel& model = gpus.model;
  const std::string memory = std::to_string(model.mebibytes);
  const std::string bus = with_index("00000000:%02X:00.0", 16 + index);
  const std::map<std::string, Reading> readings{
      {"index", {std::to_string(index)}},
      {"count", {std::to_string(gpus.count)}},
      {"name", {model.name}},
      {"gpu_name", {.value = model.name, .heading = "name"}},
      {"uuid", {uuid_of(index)}},
      {"gpu_uuid", {.value = uuid_of(index), .heading = "uuid"}},
      {"pci.bus_id", {bus}},
      {"gpu_bus_id", {.value = bus, .heading = "pci.bus_id"}},
      {"driver_version", {driver_version}},
      {"compute_cap", {std::to_string(model.major) + "." + std::to_string(model.minor)}},
      {"compute_mode", {"Default"}},
      {"pstate", {"P0"}},
      {"memory.total", {memory, "MiB"}},
      {"memory.free", {memory, "MiB"}},
      {"memory.used", {"0", "MiB"}},
      {"memory.reserved", {"0", "MiB"}},
      {"utilization.gpu", {"0", "%"}},
      {"utilization.memory", {"0", "%"}},
      {"temperature.gpu", {"30"}},
      {"power.draw", {"0.00", "W"}}};
  const auto found = readings.find(field);
  return found == readings.end() ? Reading{"[N/A]"} : found->second;
}

std::vector<int> chosen_gpus(const Words& ids, int count) {
  std::vector<int> chosen;
  for (int index = 0; index < count; ++index) {
    if (ids.empty() || has_item(ids, std::to_string(index)) || has_item(ids, uuid_of(index)))
      chosen.push_back(index);
  }
  if (chosen.size() < std::max<size_t>(1, ids.size())) throw InputError("No devices were found");
  return chosen;
}

std::string as_csv(const SmiQuestion& question, const StandInGpus& gpus,
                   const std::vector<int>& rows) {
  if (!has_item(question.format, "csv"))
    throw InputError("A query needs --format=csv, with noheader and nounits if you like.");
  Words headings;
  for (const auto& field : question.fields) {
    const Reading reading = read_field(field, gpus, 0);
    headings.push_back((reading.heading.empty() ? field : reading.heading) +
                       (reading.unit.empty() ? "" : " [" + reading.unit + "]"));
  }
  std::string text = has_item(question.format, "noheader") ? "" : join(headings, ", ") + "\n";
  for (const int index : rows) {
    Words cells;
    for (const auto& field : question.fields) {
      const Reading reading = read_field(field, gpus, index);
      const bool is_bare = reading.unit.empty() || has_item(question.format, "nounits");
      cells.push_back(is_bare ? reading.value : reading.value + " " + reading.unit);
    }
    text += join(cells, ", ") + "\n";
  }
  return text;
}

}  // namespace

std::string answer(const SmiQuestion& question, const StandInGpus& gpus) {
  const std::vector<int> chosen = chosen_gpus(question.ids, gpus.count);
  if (question.kind == SmiQuestion::Kind::gpu_fields) return as_csv(question, gpus, chosen);
  if (question.kind == SmiQuestion::Kind::process_fields) return as_csv(question, gpus, {});
  const bool is_list = question.kind == SmiQuestion::Kind::list;
  std::string text;
  if (!is_list)
    text = std::string("smcluster's GPU stand-in, Driver Version: ") + driver_version + "\n";
  for (const int index : chosen) {
    text +=
        "GPU " + std::to_string(index) + ": " + gpus.model.name + " (UUID: " + uuid_of(index) + ")";
    text += is_list ? "\n" : ", " + std::to_string(gpus.model.mebibytes) + " MiB\n";
  }
  return text;
}

}  // namespace smcluster
