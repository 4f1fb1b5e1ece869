#include "emulator/serve/outcome.hpp"

#include "emulator/common/program.hpp"

namespace smcluster::api {

Conclusion conclude_serving(int command_status, const std::vector<JobEnd>& jobs,
                            const Checks& checks) {
  Conclusion conclusion{.exit_status = command_status};
  if (command_status > 128) return conclusion;
  const auto fail = [&](ExitStatus status, const std::string& reason) {
    if (conclusion.exit_status == exit_ok || status == exit_machine)
      conclusion.exit_status = status;
    conclusion.reasons.push_back(reason);
  };
  const bool checks_jobs = checks.expectation || checks.strict || !checks.junit.empty();
  if (jobs.empty() && checks_jobs)
    fail(exit_failed, "the command started no job, so nothing was checked");
  for (const auto& job : jobs) {
    const bool is_handled = job.was_seen && command_status == exit_ok && !checks_jobs;
    if (job.exit_status == exit_machine && !is_handled) {
      fail(exit_machine, job.name + " failed through this machine or a limit of smcluster's");
    } else if (checks.expectation && job.exit_status != exit_ok) {
      fail(exit_failed, job.name + " is not as expected");
    } else if (checks.strict && job.has_warnings) {
      fail(exit_failed, job.name + " has a warning, which --strict forbids");
    } else if (job.exit_status == exit_failed && !job.was_seen) {
      fail(exit_failed, job.name + " did not complete, and the command never saw it end");
    }
  }
  return conclusion;
}

}  // namespace smcluster::api
