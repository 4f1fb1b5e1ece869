#include "launcher/run/install.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "launcher/contract/names.hpp"
#include "launcher/run/execute.hpp"
#include "launcher/run/reporter.hpp"

namespace smcluster {
namespace {

void run_pip(const LaunchPlan& plan, Environment environment) {
  say("installing: " + shell_join(plan.install));
  // pip before 22.3 would ignore PIP_PYTHON, and install into the wrong environment.
  Words argv = plan.install;
  argv[0] = value_of(environment, "PIP_PYTHON", argv[0]);
  environment.erase("PIP_PYTHON");
  const Outcome outcome = execute({argv, environment, opt_ml::code}, true);
  if (outcome.exit_code == 0) return;
  const bool package = plan.entry == EntryKind::package;
  throw describe_failure(package ? "InstallModuleError" : "InstallRequirementsError", plan.install,
                         outcome);
}

}  // namespace

void install_dependencies(const LaunchPlan& plan) {
  if (plan.install.empty()) return;
  const fs::path cache = value_of(plan.environment, variable::install_cache);
  if (cache.empty()) return run_pip(plan, plan.environment);

  const Fd lock = open_file(cache, O_RDONLY | O_DIRECTORY);
  checked(TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX)), "lock", cache.c_str());
  if (is_present(cache / "complete")) return;
  // An interrupted install may have left half a package.
  for (const auto& entry : fs::directory_iterator(cache)) fs::remove_all(entry.path());
  Environment environment = plan.environment;
  environment[variable::python_layer] = cache;
  run_pip(plan, environment);
  write_file(cache / "complete", "");
}

}  // namespace smcluster
