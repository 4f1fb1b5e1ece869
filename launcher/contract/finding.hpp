#pragma once

#include "launcher/support/text.hpp"

namespace smcluster {

enum class Severity { warning, note };

inline const char* name_of(Severity severity) {
  return severity == Severity::warning ? "warning" : "note";
}

/// Something that the user would want to know before paying for the job.
struct Finding {
  std::string id;
  Severity severity = Severity::warning;
  std::string message;
  Words hosts;  ///< Empty means every host.
};

using Findings = std::vector<Finding>;

}  // namespace smcluster
