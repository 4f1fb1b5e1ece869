#include "emulator/job/instance_types.hpp"

#include <array>

namespace smcluster {
namespace {

struct InstanceType {
  std::string_view name;
  Hardware hardware;
};

// CPUs, GPUs and Neuron cores of each type's EC2 namesake, from DescribeInstanceTypes as recorded
// by the moto project. ml.trn2.48xlarge has the 64 cores that AWS's toolkit assumes.
constexpr auto instance_types = std::to_array<InstanceType>({
    {"ml.m4.xlarge", {4, 0, 0}},         {"ml.m4.2xlarge", {8, 0, 0}},
    {"ml.m4.4xlarge", {16, 0, 0}},       {"ml.m4.10xlarge", {40, 0, 0}},
    {"ml.m4.16xlarge", {64, 0, 0}},      {"ml.m5.large", {2, 0, 0}},
    {"ml.m5.xlarge", {4, 0, 0}},         {"ml.m5.2xlarge", {8, 0, 0}},
    {"ml.m5.4xlarge", {16, 0, 0}},       {"ml.m5.12xlarge", {48, 0, 0}},
    {"ml.m5.24xlarge", {96, 0, 0}},      {"ml.c4.xlarge", {4, 0, 0}},
    {"ml.c4.2xlarge", {8, 0, 0}},        {"ml.c4.4xlarge", {16, 0, 0}},
    {"ml.c4.8xlarge", {36, 0, 0}},       {"ml.c5.xlarge", {4, 0, 0}},
    {"ml.c5.2xlarge", {8, 0, 0}},        {"ml.c5.4xlarge", {16, 0, 0}},
    {"ml.c5.9xlarge", {36, 0, 0}},       {"ml.c5.18xlarge", {72, 0, 0}},
    {"ml.c5n.xlarge", {4, 0, 0}},        {"ml.c5n.2xlarge", {8, 0, 0}},
    {"ml.c5n.4xlarge", {16, 0, 0}},      {"ml.c5n.9xlarge", {36, 0, 0}},
    {"ml.c5n.18xlarge", {72, 0, 0}},     {"ml.p2.xlarge", {4, 1, 0}},
    {"ml.p2.8xlarge", {32, 8, 0}},       {"ml.p2.16xlarge", {64, 16, 0}},
    {"ml.p3.2xlarge", {8, 1, 0}},        {"ml.p3.8xlarge", {32, 4, 0}},
    {"ml.p3.16xlarge", {64, 8, 0}},      {"ml.p3dn.24xlarge", {96, 8, 0}},
    {"ml.p4d.24xlarge", {96, 8, 0}},     {"ml.p4de.24xlarge", {96, 8, 0}},
    {"ml.p5.4xlarge", {16, 1, 0}},       {"ml.p5.48xlarge", {192, 8, 0}},
    {"ml.p5e.48xlarge", {192, 8, 0}},    {"ml.p5en.48xlarge", {192, 8, 0}},
    {"ml.g4dn.xlarge", {4, 1, 0}},       {"ml.g4dn.2xlarge", {8, 1, 0}},
    {"ml.g4dn.4xlarge", {16, 1, 0}},     {"ml.g4dn.8xlarge", {32, 1, 0}},
    {"ml.g4dn.12xlarge", {48, 4, 0}},    {"ml.g4dn.16xlarge", {64, 1, 0}},
    {"ml.g5.xlarge", {4, 1, 0}},         {"ml.g5.2xlarge", {8, 1, 0}},
    {"ml.g5.4xlarge", {16, 1, 0}},       {"ml.g5.8xlarge", {32, 1, 0}},
    {"ml.g5.12xlarge", {48, 4, 0}},      {"ml.g5.16xlarge", {64, 1, 0}},
    {"ml.g5.24xlarge", {96, 4, 0}},      {"ml.g5.48xlarge", {192, 8, 0}},
    {"ml.g6.xlarge", {4, 1, 0}},         {"ml.g6.2xlarge", {8, 1, 0}},
    {"ml.g6.4xlarge", {16, 1, 0}},       {"ml.g6.8xlarge", {32, 1, 0}},
    {"ml.g6.12xlarge", {48, 4, 0}},      {"ml.g6.16xlarge", {64, 1, 0}},
    {"ml.g6.24xlarge", {96, 4, 0}},      {"ml.g6.48xlarge", {192, 8, 0}},
    {"ml.g6e.xlarge", {4, 1, 0}},        {"ml.g6e.2xlarge", {8, 1, 0}},
    {"ml.g6e.4xlarge", {16, 1, 0}},      {"ml.g6e.8xlarge", {32, 1, 0}},
    {"ml.g6e.12xlarge", {48, 4, 0}},     {"ml.g6e.16xlarge", {64, 1, 0}},
    {"ml.g6e.24xlarge", {96, 4, 0}},     {"ml.g6e.48xlarge", {192, 8, 0}},
    {"ml.trn1.2xlarge", {8, 0, 2}},      {"ml.trn1.32xlarge", {128, 0, 32}},
    {"ml.trn1n.32xlarge", {128, 0, 32}}, {"ml.trn2.48xlarge", {192, 0, 64}},
});

}  // namespace

std::optional<Hardware> hardware_of(std::string_view instance_type) {
  for (const auto& type : instance_types) {
    if (type.name == instance_type) return type.hardware;
  }
  return std::nullopt;
}

Words instance_type_names() {
  Words names;
  for (const auto& type : instance_types) names.emplace_back(type.name);
  return names;
}

}  // namespace smcluster
