#pragma once

#include "emulator/record/record.hpp"

// metrics.jsonl in a run's folder: a line for each value that a MetricDefinition matched.

namespace smcluster {

std::string encode_metric_sample(const std::string& name, const Metric& sample);

/// In the order of the file, which a running job may still be writing.
std::vector<Metric> read_metric_samples(const fs::path& file, const std::string& name);

}  // namespace smcluster
