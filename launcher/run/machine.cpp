#include "launcher/run/machine.hpp"

#include <fcntl.h>
#include <glob.h>
#include <pwd.h>

#include "launcher/contract/names.hpp"
#include "launcher/support/child.hpp"

namespace smcluster {
namespace {

/// Matches a pattern below a folder, whose own name is not a pattern.
Words glob_below(const fs::path& folder, const std::string& pattern) {
  const std::string prefix = pattern.starts_with("/") ? "" : folder.string() + "/";
  std::string escaped;
  for (const char letter : prefix) {
    if (has_text("*?[\\", {&letter, 1})) escaped += '\\';
    escaped += letter;
  }
  glob_t found{};
  Words paths;
  if (glob((escaped + pattern).c_str(), 0, nullptr, &found) == 0) {
    for (size_t i = 0; i < found.gl_pathc; ++i)
      paths.emplace_back(found.gl_pathv[i] + prefix.size());
  }
  globfree(&found);
  return paths;
}

/// Empty if the tool is missing or fails, as it does on a machine without that hardware.
std::string ask(const Environment& environment, const Words& argv) {
  if (find_program(environment, {argv[0]}).empty()) return {};
  const Captured answer = capture({argv, environment});
  return answer.exit_code == 0 ? answer.output : "";
}

int count_gpus(const Environment& environment) {
  const Words lines = split(ask(environment, {"nvidia-smi", "--list-gpus"}), "\n");
  return static_cast<int>(std::count_if(lines.begin(), lines.end(),
                                        [](const auto& line) { return line.starts_with("GPU "); }));
}

int count_neuron_cores(const Environment& environment, const std::string& resources) {
  const PyValue config = decode_hyperparameter(resources);
  if (has_text(py_str(config.get("current_instance_type")), "trn2.48xlarge")) return 64;
  const PyValue devices = decode_hyperparameter(ask(environment, {"neuron-ls", "-j"}));
  int cores = 0;
  for (const auto& device : devices.list()) {
    cores += parse_number<int>(py_str(device.get("nc_count"))).value_or(0);
  }
  return cores;
}

Hardware find_hardware(const Environment& environment, const std::string& resources) {
  const auto cpus = parse_number<int>(value_of(environment, variable::cpus));
  const auto gpus = parse_number<int>(value_of(environment, variable::gpus));
  const auto neurons = parse_number<int>(value_of(environment, variable::neurons));
  return {cpus ? *cpus : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)),
          gpus ? *gpus : count_gpus(environment),
          neurons ? *neurons : count_neuron_cores(environment, resources)};
}

}  // namespace

Words package_folders(const fs::path& python, const Environment& environment) {
  Words folders = split(value_of(environment, "PYTHONPATH"), ":");
  const auto add_below = [&](const fs::path& prefix) {
    // A glob would examine every link in lib/.
    for (const auto& name : names_in(prefix / "lib")) {
      if (!name.starts_with("python3")) continue;
      for (const char* leaf : {"site-packages", "dist-packages"})
        folders.push_back(prefix / "lib" / name / leaf);
    }
  };
  fs::path prefix = python.parent_path().parent_path();
  if (is_present(prefix / "pyvenv.cfg")) {
    add_below(prefix);
    if (!has_text(read_file(prefix / "pyvenv.cfg"), "site-packages = true")) return folders;
    prefix = fs::weakly_canonical(python).parent_path().parent_path();
  }
  add_below(fs::path(value_of(environment, "HOME")) / ".local");
  if (prefix == "/usr") add_below("/usr/local");
  add_below(prefix);
  return folders;
}

HostFacts gather_facts(Environment environment) {
  const fs::path config = opt_ml::config;
  const fs::path code = opt_ml::code;
  HostFacts facts;
  facts.config = {read_file(config / "hyperparameters.json"),
                  read_file(config / "inputdataconfig.json"),
                  read_file(config / "resourceconfig.json")};
  facts.hardware = find_hardware(environment, facts.config.resources);
  facts.has_setup_py = is_present(code / "setup.py");
  facts.has_requirements = is_present(code / "requirements.txt");
  const fs::path python = find_python(environment);
  if (!python.empty()) {
    facts.python = python;
    facts.torch_version = installed_torch_version(python, environment);
  }
  facts.has_smddprun = !find_program(environment, {"smddprun"}).empty();
  facts.has_smddpmprun = !find_program(environment, {"smddpmprun"}).empty();
  facts.environment = std::move(environment);
  return facts;
}

ShellMachine shell_machine(const fs::path& directory) {
  const auto home_of = [](const std::string& user) -> std::optional<std::string> {
    const passwd* entry = getpwnam(user.c_str());
    if (entry == nullptr) return std::nullopt;
    return entry->pw_dir;
  };
  return {[directory](const std::string& pattern) { return glob_below(directory, pattern); },
          home_of, getpid()};
}

std::string installed_torch_version(const fs::path& python, const Environment& environment) {
  for (const auto& folder : package_folders(python, environment)) {
    const fs::path file = fs::path(folder) / "torch/version.py";
    if (!is_present(file)) continue;
    for (const auto& line : split(read_file(file), "\n")) {
      if (!line.starts_with("__version__")) continue;
      return std::string(trim(line.substr(line.find('=') + 1), " '\"\r"));
    }
  }
  return {};
}

bool python_has_module(const fs::path& python, const Environment& environment,
                       const std::string& module) {
  const char* program = "import importlib.util as u, sys; sys.exit(not u.find_spec(sys.argv[1]))";
  const Fd quiet = open_file("/dev/null", O_WRONLY);
  return Child({{python, "-c", program, module}, environment, "/", quiet.get(), quiet.get()})
             .wait() == 0;
}

}  // namespace smcluster
