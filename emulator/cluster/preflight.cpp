#include "emulator/cluster/preflight.hpp"

#include <fmt/format.h>

#include "emulator/common/spelling.hpp"
#include "emulator/host/loopback/loopback.hpp"
#include "launcher/contract/names.hpp"
#include "launcher/run/machine.hpp"

namespace smcluster {
namespace {

void require_entry_point(const Run& run) {
  const std::string entry = run.plan.job.entry_point();
  if (entry.empty()) {
    throw InputError(
        "the job names nothing to run; set HyperParameters.sagemaker_program, or "
        "AlgorithmSpecification.ContainerEntrypoint");
  }
  const std::string key = fs::path(entry).lexically_normal();
  const bool is_module = entry_kind(entry, run.source.has("setup.py")) == EntryKind::package;
  if (run.source.has(key) || (is_module && !entry.ends_with(".py"))) return;
  Words scripts;
  for (const auto& file : run.source.files) {
    if (scripts.size() < 500 && fs::path(file.key).extension() == fs::path(key).extension())
      scripts.push_back(file.key);
  }
  const Words similar = nearest(key, scripts);
  throw InputError(
      fmt::format("the entry point {} (sagemaker_program) is not in the source folder {}; {}",
                  entry, run.source.folder.string(),
                  similar.empty() ? "name the folder that holds it with --source-dir"
                                  : "did you mean " + similar[0] + "?"));
}

void report_windows_line_ends(Run& run) {
  const fs::path script = run.source.folder / run.previews[0].entry_point;
  if (run.previews[0].entry != EntryKind::command || !fs::is_regular_file(script)) return;
  const std::string start = read_file(script, 4096);
  if (has_item(start, '\0') || !has_text(start, "\r\n")) return;
  run.plan.findings.push_back({"crlf-script", Severity::warning,
                               run.previews[0].entry_point +
                                   " has Windows line ends, which a shell takes for part of each "
                                   "command, as on AWS. Save it with LF."});
}

void require_variables_fit(const Run& run, const LaunchPlan& preview) {
  // Other hosts' names and flags are a few bytes longer.
  constexpr size_t margin = 32;
  for (const auto& [name, value] : preview.environment) {
    if (name.size() + value.size() + margin < max_variable_bytes) continue;
    throw InputError(fmt::format(
        "the variable {} would hold {} bytes, and Linux starts no program with one over {}. "
        "It repeats the {} hosts and the hyperparameters; use fewer of either.",
        name, value.size(), max_variable_bytes, run.plan.hosts.size()));
  }
}

fs::path locate(const Run& run, const std::string& program) {
  const std::string code = std::string(opt_ml::code) + "/";
  if (program.starts_with(code)) return run.source.folder / program.substr(code.size());
  for (const auto& data : run.channels) {
    const std::string folder = fmt::format("{}/{}/", opt_ml::data, data.channel.name);
    if (program.starts_with(folder)) return data.base / program.substr(folder.size());
  }
  if (has_text(program, "/")) return run.source.folder / program;
  return find_program(run.host_environment(1, 0), {program});
}

void require_tool(bool present, const std::string& tool) {
  if (!present)
    throw std::runtime_error(
        fmt::format("this job needs {}, which is missing; {}", tool, how_to_install(tool)));
}

void require_tools_of(const LaunchPlan& preview) {
  Environment environment = preview.environment;
  environment.erase(variable::python_layers);  // They do not exist yet.
  const auto require_program = [&](const std::string& name) {
    require_tool(!find_program(environment, {name}).empty(), name);
  };
  const fs::path python = find_python(environment);
  const bool runs_python = preview.entry != EntryKind::command;
  require_tool(!runs_python || !python.empty(), "python3");
  const bool may_install = !preview.install.empty();
  if (preview.runner == RunnerKind::torchrun && !may_install) require_program(preview.argv[0]);
  if (!uses_mpi(preview.runner)) return;
  require_program("mpirun");
  require_tool(is_present(sshd_path), "sshd");
  require_program("ssh");
  require_program("ssh-keygen");
  require_tool(!runs_python || may_install || python_has_module(python, environment, "mpi4py"),
               "mpi4py");
}

}  // namespace

const char* how_to_install(std::string_view tool) {
  if (tool == "python3") return "run `sudo apt install python3`, or activate a Python environment";
  if (tool == "torchrun" || tool == "torch")
    return "run `pip install torch`, or activate the environment that has it";
  if (tool == "tensorflow") return "run `pip install tensorflow-cpu`";
  if (tool == "mpirun") return "run `sudo apt install openmpi-bin`";
  if (tool == "mpi4py") return "run `pip install mpi4py`";
  if (tool == "sshd") return "run `sudo apt install openssh-server`; its service need not run";
  if (tool.starts_with("ssh")) return "run `sudo apt install openssh-client`";
  if (tool == "train") return "run `pip install sagemaker-training sagemaker-pytorch-training`";
  if (has_text(tool, "/"))
    return "correct the path, or name the folder that holds it with --source-dir";
  return "install it, or add its folder to PATH";
}

void preview_launches(Run& run) {
  if (run.plan.starter == Starter::container_entrypoint) return;
  const bool own = run.plan.starter == Starter::own_launcher;
  if (!own && run.plan.job.entry_point().empty()) return;
  require_entry_point(run);
  for (const auto& group : run.plan.groups) {
    HostFacts facts{run.plan.config_files(group.hosts[0]), run.host_environment(1, group.hosts[0]),
                    group.hardware};
    facts.has_setup_py = run.source.has("setup.py");
    facts.has_requirements = run.source.has("requirements.txt");
    // Another framework's launcher may use a shell too, so its arguments get PyTorch's checks.
    if (!own && run.plan.framework == Framework::generic &&
        facts.environment.contains(variable::training_module)) {
      facts.environment[variable::training_module] = pytorch_module;
    }
    run.previews.push_back(plan_launch(facts, shell_machine(run.source.folder)));
    require_variables_fit(run, run.previews.back());
  }
  report_windows_line_ends(run);
}

void require_tools(const Run& run) {
  for (const auto& preview : run.previews) require_tools_of(preview);
  if (run.plan.starter == Starter::own_launcher || is_present(locate(run, run.command[0]))) return;
  throw InputError(fmt::format(
      "{}: there is no program {}; {}",
      run.plan.starter == Starter::other_launcher ? "--launcher" : "ContainerEntrypoint",
      run.command[0], how_to_install(run.command[0])));
}

void require_fit_for_loopback(const Run& run) {
  const char* remedy = "use --isolation namespaces (`smcluster doctor` says what that needs)";
  for (const auto& fault : run.plan.faults) {
    if (fault.kind != Fault::Kind::cut) continue;
    throw InputError(
        fmt::format("--fault {}: loopback isolation cannot take a host off the network; {}",
                    fault.text, remedy));
  }
  if (run.options.dry_run && run.plan.starter != Starter::other_launcher) return;
  std::vector<fs::path> programs{locate(run, run.command[0])};
  if (!run.previews.empty()) {
    const LaunchPlan& preview = run.previews[0];
    programs.push_back(preview.entry == EntryKind::command ? run.source.folder / preview.entry_point
                                                           : find_python(preview.environment));
  }
  for (const auto& program : programs) {
    const std::string reason = why_unreachable(program);
    if (reason.empty()) continue;
    throw InputError(
        fmt::format("{} {}, so under loopback isolation it would use the machine's real /opt/ml. "
                    "Link it dynamically with glibc, or {}.",
                    program.string(), reason, remedy));
  }
}

}  // namespace smcluster
