#include "emulator/supervise/own_limits.hpp"

#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

TEST(OwnLimits, AreKnownBehindEachRunnersPrefix) {
  const std::string error = "ImportError: Using `bitsandbytes` 4-bit quantization requires it\n";
  for (const std::string prefix :
       {"", "[rank3]: ", "[1,mpirank:2,algo-2]<stderr>:", "[1,2]<stderr>:[rank2]: ", "algo-2: "}) {
    const std::string log = prefix + error;
    EXPECT_THAT(own_limit_in(log, {.gpu_mode = GpuMode::stand_in}), HasSubstr("8-bit")) << prefix;
    EXPECT_EQ(own_limit_in(log, {.gpu_mode = GpuMode::real}), "");
  }
}

TEST(OwnLimits, LeaveTheJobItsOwnErrors) {
  for (const char* log :
       {"RuntimeError: CUDA error: invalid device ordinal",
        "torch.OutOfMemoryError: CUDA out of memory", "  import flash_attn\nKeyError: 'x'",
        "WARNING: ImportError: No module named 'flash_attn'",
        "TypeError: load() got an unexpected keyword argument 'use_flash_attn'",
        "AttributeError: 'Namespace' object has no attribute 'flash_attn'"})
    EXPECT_EQ(own_limit_in(log, {.gpu_mode = GpuMode::stand_in}), "") << log;
}

}  // namespace
}  // namespace smcluster
