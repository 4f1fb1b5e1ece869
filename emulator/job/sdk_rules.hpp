#pragma once

#include "emulator/job/job.hpp"

// What the SageMaker Python SDK decides before it sends a request. The service checks none of it.

namespace smcluster {

struct FrameworkChoice {
  Framework framework = Framework::generic;
  std::string version;  ///< Empty if unknown.

  /// False if the version is unknown.
  bool is_older_than(int major, int minor) const;
};

/// A strategy's name, or the SDK's `distribution` dict as JSON.
Json parse_distribution(const std::string& text);
std::optional<Framework> framework_of_distribution(const Json& distribution);

/// The hyperparameters that the SDK would add. Throws InputError where it would refuse.
Json distribution_hyperparameters(const Json& distribution, const Job& job,
                                  const FrameworkChoice& choice);

/// Throws InputError for `smdistributed.modelparallel.parameters` that the SDK refuses.
void check_model_parallel(const Json& parameters);

struct CompilerVerdict {
  Words refusals;
  Words warnings;
};

/// Training Compiler's rules, as of SDK 2.108.
CompilerVerdict check_training_compiler(const Job& job, const FrameworkChoice& choice);

}  // namespace smcluster
