#include "emulator/job/distribution_switches.hpp"
#include "emulator/job/sdk_rules.hpp"
#include "launcher/contract/names.hpp"

namespace smcluster {
namespace {

bool has(const Job& job, const char* key) {
  return !job.hyperparameter(key).is_none();
}

bool is_supported_type(const std::string& type, Framework framework) {
  const char* p4 = framework == Framework::tensorflow ? "ml.p4" : "ml.p4d";
  return type == "local_gpu" || type.starts_with("ml.p3") || type.starts_with("ml.g4dn") ||
         type.starts_with(p4) || type.starts_with("ml.g5");
}

void check_distribution(const Job& job, const FrameworkChoice& choice, CompilerVerdict& verdict) {
  const bool new_pytorch = choice.framework == Framework::pytorch && !choice.is_older_than(1, 11);
  const bool has_distribution =
      std::ranges::any_of(distribution_switches, [&](const DistributionSwitch& each) {
        return !each.strategy.empty() && has(job, each.name);
      });
  if (job.is_on(hp::xla) && !new_pytorch) {
    verdict.refusals.emplace_back(
        "pytorchxla needs PyTorch 1.11 or later; change the framework or its version");
  } else if (job.is_on(hp::xla) &&
             !is_one_of(job.groups[0].instance_type,
                        {"ml.g4dn.8xlarge", "ml.g4dn.12xlarge", "ml.g5.48xlarge",
                         "ml.p3dn.24xlarge", "ml.p4d.24xlarge"})) {
    verdict.warnings.emplace_back(
        "pytorchxla is faster on a type with EFA: ml.g4dn.8xlarge, ml.g4dn.12xlarge, "
        "ml.g5.48xlarge, "
        "ml.p3dn.24xlarge or ml.p4d.24xlarge");
  }
  if (!new_pytorch || has(job, hp::xla)) return;
  if (has_distribution) {
    verdict.refusals.emplace_back(
        "on PyTorch 1.11 or later, pytorchxla is the only distribution allowed; use it");
  } else if (job.host_count() > 1) {
    verdict.warnings.emplace_back(
        "several hosts have no distribution; add --distribution pytorchxla");
  }
}

}  // namespace

CompilerVerdict check_training_compiler(const Job& job, const FrameworkChoice& choice) {
  CompilerVerdict verdict;
  // The SDK validates a compiler configuration even if it is disabled.
  if (!has(job, hp::compiler)) {
    if (has(job, hp::xla))
      verdict.refusals.emplace_back("pytorchxla needs it; add --training-compiler");
    return verdict;
  }
  const std::string& type = job.groups[0].instance_type;
  if (job.heterogeneous) {
    verdict.refusals.emplace_back("instance groups are not supported; use one instance type");
  } else if (!is_supported_type(type, choice.framework)) {
    verdict.refusals.push_back(type + " is not supported; use a p3, g4dn, p4d or g5 instance type");
  }
  if (has(job, hp::dataparallel))
    verdict.refusals.emplace_back("smdistributed is not supported; remove it");
  if (choice.framework == Framework::tensorflow && choice.is_older_than(2, 9) &&
      !has_text(job.image, "huggingface")) {
    verdict.refusals.emplace_back("TensorFlow must be 2.9 or later");
  }
  check_distribution(job, choice, verdict);
  if (job.profiled)
    verdict.warnings.emplace_back("Debugger and Profiler slow it down; disable them");
  if (job.is_on(hp::compiler) && job.is_on(hp::compiler_debug)) {
    verdict.warnings.emplace_back(
        "debug mode slows training, and dumps to /opt/ml/output/data/compiler/");
  }
  return verdict;
}

}  // namespace smcluster
