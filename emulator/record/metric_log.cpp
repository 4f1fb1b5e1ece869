#include "emulator/record/metric_log.hpp"

#include "emulator/common/json.hpp"

namespace smcluster {

std::string encode_metric_sample(const std::string& name, const Metric& sample) {
  return to_text({{"name", name}, {"value", sample.value}, {"time", time_text(sample.time)}}) +
         "\n";
}

std::vector<Metric> read_metric_samples(const fs::path& file, const std::string& name) {
  std::string text = is_present(file) ? read_file(file) : "";
  text.resize(text.rfind('\n') + 1);
  std::vector<Metric> samples;
  for (const auto& line : split(text, "\n")) {
    const Json sample = parse_json(line, file);
    if (text_member(sample, "name") != name) continue;
    samples.push_back({.value = sample.at("value"),
                       .time = parse_time(text_member(sample, "time")).value_or(Time())});
  }
  return samples;
}

}  // namespace smcluster
