#include "launcher/run/reporter.hpp"

#include "launcher/contract/names.hpp"

namespace smcluster {

Reporter::Reporter(const Environment& environment)
    : journal_(value_of(environment, variable::journal)) {}

void Reporter::report(const Event& event) const {
  if (!journal_.empty()) append_file(journal_, encode(event));
}

void Reporter::report(const Finding& finding) const {
  report(Event{event::finding, {finding.id, name_of(finding.severity), finding.message}});
}

void say(const std::string& line) {
  write_all(STDERR_FILENO, "launcher: " + line + "\n", "the log");
}

}  // namespace smcluster
