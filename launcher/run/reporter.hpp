#pragma once

#include "launcher/contract/finding.hpp"
#include "launcher/contract/journal.hpp"
#include "launcher/support/environment.hpp"

namespace smcluster {

/// Writes to the host's journal, if a variable names one.
class Reporter {
 public:
  explicit Reporter(const Environment& environment);
  void report(const Event& event) const;
  void report(const Finding& finding) const;

 private:
  fs::path journal_;
};

/// One line in the host's log.
void say(const std::string& line);

}  // namespace smcluster
