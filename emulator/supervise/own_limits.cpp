#include "emulator/supervise/own_limits.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "emulator/host/raw_renames.hpp"

namespace smcluster {
namespace {

/// What needs a real GPU, by the error that it ends in without one.
struct GpuLimit {
  const char* error;
  const char* action;
  const char* way_round;
};

constexpr std::array gpu_limits{
    GpuLimit{R"(flash_attn|(?i:flash[ _-]?attention ?[234]))", "run flash-attn's kernels",
             R"(Choose PyTorch's own attention for this run, as with attn_implementation="sdpa")"},
    GpuLimit{"bitsandbytes", "run bitsandbytes' kernels",
             "Turn quantization and 8-bit optimizers off for this run"},
    GpuLimit{R"(smdistributed\.modelparallel|torch\.sagemaker)", "run AWS's model parallel library",
             "Check the launch with --dry-run"},
    GpuLimit{
        R"(CUDA_HOME|\bnvcc\b|CUDA_MISMATCH|Error building extension)", "compile CUDA kernels",
        R"(Choose PyTorch's own operations for this run, as with "torch_adam": true in DeepSpeed)"},
    GpuLimit{
        R"(module named '(?:apex|amp_C|transformer_engine|xformers|triton|cupy|liger_kernel)\b)"
        R"(|active drivers|from Triton|from the 'CPU' backend|(?i:must be (?:a|on) CUDA)\b)",
        "run custom CUDA kernels", "Choose PyTorch's own operations for this run"},
    GpuLimit{R"(NVIDIA driver|not compiled with CUDA|from the 'CUDA' backend|libcuda\.so|NVML)"
             R"(|CUDA driver version|not linked with support for cuda|without ATen_cuda)",
             "answer a call that goes to the CUDA driver", "Leave that call out for this run"}};

constexpr const char* other_modes =
    "--gpu-mode real gives the hosts this machine's GPUs, and --gpu-mode off gives them none";

/// Only the last line of a traceback counts, since libraries also warn of what they do without. A
/// script's own slips, such as a TypeError, may name a library too, and do not count.
Words exceptions_in(std::string_view log) {
  static const RE2 last_line(
      R"(^(?:(?:\[[^\]]*\](?:<std\w+>)?|algo-\d+): ?)*[ |]*((?:[\w.]+\.\w+|)"
      R"((?:Import|ModuleNotFound|Runtime|OS|FileNotFound|Assertion|NotImplemented|Value)Error): .*))",
      RE2::Latin1);
  Words exceptions;
  for (const auto& line : split(log, "\r\n")) {
    std::string exception;
    const bool is_last_line = RE2::PartialMatch(line, last_line, &exception);
    if (is_last_line) exceptions.push_back(std::move(exception));
  }
  return exceptions;
}

std::string explain_gpu_limit(std::string_view log) {
  constexpr std::string_view opening = "smcluster's GPU stand-in cannot ";
  for (const auto& exception : exceptions_in(log)) {
    if (const size_t own = exception.find(opening); own != std::string::npos)
      return fmt::format("{} Or {}.", exception.substr(own), other_modes);
    for (const auto& limit : gpu_limits) {
      if (!RE2::PartialMatch(exception, RE2(limit.error, RE2::Latin1))) continue;
      return fmt::format("{}{}. {}. Or {}. The error was: {:.400}", opening, limit.action,
                         limit.way_round, other_modes, exception);
    }
  }
  return {};
}

}  // namespace

std::string own_limit_in(std::string_view log, const HostSpec& host) {
  std::string of_gpus = host.gpu_mode == GpuMode::stand_in ? explain_gpu_limit(log) : "";
  if (!of_gpus.empty() || host.redirected.folders().empty()) return of_gpus;
  return explain_failed_raw_rename(log);
}

}  // namespace smcluster
