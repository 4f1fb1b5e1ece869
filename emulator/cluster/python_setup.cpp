#include "emulator/cluster/python_setup.hpp"

#include <fmt/format.h>
#include <isa-l/crc64.h>

#include "launcher/contract/names.hpp"
#include "launcher/run/machine.hpp"
#include "launcher/support/child.hpp"

namespace smcluster {
namespace {

class Fingerprint {
 public:
  void add(const std::string& text) {
    value_ = crc64_ecma_refl(value_, reinterpret_cast<const unsigned char*>(text.c_str()),
                             text.size() + 1);
  }
  void add_age(const fs::path& path) {
    std::error_code missing;
    add(fmt::format("{} {}", path.string(),
                    fs::last_write_time(path, missing).time_since_epoch().count()));
  }
  std::string text() const { return fmt::format("{:016x}", value_); }

 private:
  uint64_t value_ = 0;
};

/// Whether the requirements can depend on files other than their own.
bool refers_to_files(const std::string& requirements) {
  const Words lines = split(requirements, "\r\n");
  return std::any_of(lines.begin(), lines.end(), [](const std::string& line) {
    const std::string text(trim(line.substr(0, line.find('#'))));
    return text.starts_with("-") || text.starts_with(".") || has_text(text, "/") ||
           has_text(text, ".whl") || has_text(text, ".tar") || has_text(text, ".zip");
  });
}

std::string dependency_fingerprint(const Run& run) {
  const LaunchPlan& preview = run.previews.front();
  const fs::path python = find_python(run.inherited);
  Fingerprint print;
  print.add(python);
  print.add(join(preview.install, " "));
  print.add(run.plan.job.network_isolation ? "isolated" : "connected");
  for (const auto& folder : package_folders(python, run.inherited)) print.add_age(folder);
  for (const auto& [name, value] : preview.environment) {
    if (name.starts_with("PIP_") && name != "PIP_PYTHON")
      print.add(fmt::format("{}={}", name, value));
  }
  const std::string requirements =
      run.source.has("requirements.txt") ? read_file(run.source.folder / "requirements.txt") : "";
  print.add(requirements);
  if (preview.entry != EntryKind::package && !refers_to_files(requirements)) return print.text();
  for (const auto& file : run.source.files) {
    print.add(file.key);
    file.size < (uint64_t{1} << 24) ? print.add(read_file(file.source))
                                    : print.add_age(file.source);
  }
  if (!has_text(requirements, opt_ml::data)) return print.text();
  for (const auto& data : run.channels) {
    for (const auto& object : data.objects) print.add_age(object.source);
  }
  return print.text();
}

}  // namespace

void choose_python(Run& run) {
  fs::path python = find_python(run.inherited);
  if (python.empty()) return;
  // A version manager's shim chooses by the working folder, which is another one inside a host.
  const bool starts_python = run.plan.starter != Starter::own_launcher
                                 ? has_text(run.command[0], "python")
                                 : entry_kind(run.plan.job.entry_point(),
                                              run.source.has("setup.py")) != EntryKind::command;
  if (python.parent_path().filename() == "shims" && starts_python && !run.options.dry_run) {
    const Captured real =
        capture({{python, "-c", "import sys; print(sys.executable)"}, process_environment()});
    if (real.exit_code == 0) python = trim(real.output);
    prepend_path(run.inherited, "PATH", python.parent_path());
  }
  overlay(run.inherited,
          {{"PIP_PYTHON", run.helpers / "layered-python"}, {"SMCLUSTER_BASE_PYTHON", python}});
  for (const char* elsewhere : {"PIP_USER", "PIP_TARGET", "PIP_PREFIX"})
    run.inherited.erase(elsewhere);
}

void prepare_install_cache(Run& run) {
  if (run.options.dry_run || run.plan.starter != Starter::own_launcher ||
      run.previews[0].install.empty())
    return;
  const fs::path caches =
      value_of(run.inherited, "XDG_CACHE_HOME", value_of(run.inherited, "HOME") + "/.cache");
  run.install_cache = fs::absolute(caches / "smcluster/dependencies" / dependency_fingerprint(run));
  std::error_code unwritable;
  fs::create_directories(run.install_cache, unwritable);
  if (unwritable) {
    // CI users often have no home folder. The job still installs only once.
    run.install_cache = run.scratch / "dependencies";
    fs::create_directory(run.install_cache);
  }
  run.inherited[variable::install_cache] = run.install_cache;
}

}  // namespace smcluster
