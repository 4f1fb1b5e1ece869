#include "emulator/cluster/python_setup.hpp"

#include <re2/re2.h>

#include "emulator/storage/cache.hpp"
#include "emulator/storage/dependency_key.hpp"
#include "launcher/contract/names.hpp"
#include "launcher/support/child.hpp"

namespace smcluster {
namespace {

/// The Python that an installed command names in its first lines; empty if it names none.
fs::path interpreter_of(const fs::path& command) {
  // pip writes the second form where the path is long or holds a space.
  static const RE2 named(
      R"(^#! ?(?:/bin/sh\n'''exec' ['"]?)?(/[^\n'"]*/python[\d.]*t?)(?:['"\s]|$))", RE2::Latin1);
  std::string python;
  if (access(command.c_str(), R_OK) == 0)
    RE2::PartialMatch(read_file(command, 4096), named, &python);
  return is_present(python) ? python : "";
}

}  // namespace

void choose_python(Run& run) {
  for (const char* elsewhere : {"PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_PYTHON"})
    run.inherited.erase(elsewhere);
  const fs::path python = find_python(run.inherited);
  // A version manager's shim chooses by the working folder, which is another one inside a host.
  const bool starts_python = run.plan.starter != Starter::own_launcher
                                 ? has_text(run.command[0], "python")
                                 : entry_kind(run.plan.job.entry_point(),
                                              run.source.has("setup.py")) != EntryKind::command;
  if (python.parent_path().filename() != "shims" || !starts_python || run.options.dry_run) return;
  const Captured real =
      capture({{python, "-c", "import sys; print(sys.executable)"}, process_environment()});
  if (real.exit_code == 0)
    prepend_path(run.inherited, "PATH", fs::path(trim(real.output)).parent_path());
}

void choose_installer(Run& run) {
  const Environment environment = run.host_environment(1, 0);
  fs::path python = find_python(environment);
  // The ranks run under torchrun's own Python, and it is they that need the packages.
  const bool torchrun = std::any_of(run.previews.begin(), run.previews.end(), [](const auto& plan) {
    return plan.runner == RunnerKind::torchrun;
  });
  const fs::path of_ranks = torchrun ? interpreter_of(find_program(environment, {"torchrun"})) : "";
  if (!of_ranks.empty()) python = of_ranks;
  if (!python.empty()) run.inherited["PIP_PYTHON"] = python;

  const bool installs = !run.options.dry_run && run.plan.starter == Starter::own_launcher &&
                        !run.previews[0].install.empty();
  if (!installs) return;
  run.install_cache = run.short_scratch / "dependencies";
  run.inherited[variable::install_cache] = run.install_cache;
}

Fd hold_install_cache(const Run& run) {
  if (run.install_cache.empty()) return {};
  const LaunchPlan& preview = run.previews[0];
  const Installation installation{.python = value_of(run.inherited, "PIP_PYTHON"),
                                  .environment = preview.environment,
                                  .job_environment = run.plan.job.environment,
                                  .installs_source = preview.entry == EntryKind::package,
                                  .network_isolated = run.plan.job.network_isolation};
  const Cache cache(process_environment());
  const auto key = dependency_key(installation, run.source, run.channels);
  Fd held = key && !cache.folder().empty() ? hold_cache_entry(cache.dependencies(*key)) : Fd();
  if (held) {
    fs::create_directory_symlink(cache.dependencies(*key), run.install_cache);
  } else {
    fs::create_directory(run.install_cache);  // The job still installs only once.
  }
  return held;
}

}  // namespace smcluster
