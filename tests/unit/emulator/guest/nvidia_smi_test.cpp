#include <random>

#include "emulator/guest/nvidia_smi/answers.hpp"
#include "emulator/job/gpu_models.hpp"
#include "emulator/job/instance_types.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

TEST(StandInGpus, SurviveTheirVariable) {
  std::mt19937 random(1);
  for (const auto& type : instance_type_names()) {
    const StandInGpus gpus{.count = static_cast<int>(random() % 64), .model = gpu_model_of(type)};
    const StandInGpus read = decode_gpus(encode_gpus(gpus));
    EXPECT_EQ(read.count, gpus.count);
    EXPECT_EQ(encode_gpus(read), encode_gpus(gpus));
  }
  EXPECT_EQ(decode_gpus("8,9").count, 0);
}

TEST(NvidiaSmi, AnswersAQueryInTheFormatAsked) {
  const StandInGpus gpus{.count = 2, .model = gpu_model_of("ml.p4de.24xlarge")};
  SmiQuestion question{.kind = SmiQuestion::Kind::gpu_fields,
                       .fields = {"gpu_name", "memory.free", "compute_cap", "fan.speed"},
                       .format = {"csv", "nounits"},
                       .ids = {"GPU-00000000-0000-0000-0000-000000000001"}};
  EXPECT_EQ(answer(question, gpus),
            "name, memory.free [MiB], compute_cap, fan.speed\n"
            "NVIDIA A100-SXM4-80GB, 81920, 8.0, [N/A]\n");
  question = {
      .kind = SmiQuestion::Kind::gpu_fields, .fields = {"index"}, .format = {"csv", "noheader"}};
  EXPECT_EQ(answer(question, gpus), "0\n1\n");
  question.ids = {"2"};
  EXPECT_EQ(refusal_of([&] { answer(question, gpus); }), "No devices were found");
}

}  // namespace
}  // namespace smcluster
