#pragma once

#include "launcher/plan/launch_plan.hpp"

namespace smcluster {

/// Reads /opt/ml, and asks the machine for whatever no variable tells.
HostFacts gather_facts(Environment environment);

/// Globs inside `directory`, and looks users up, on this machine.
ShellMachine shell_machine(const fs::path& directory);

/// Where Python would look for packages, in its order.
Words package_folders(const fs::path& python, const Environment& environment);

/// torch.__version__ as found on disk, since importing torch takes seconds. Empty without torch.
std::string installed_torch_version(const fs::path& python, const Environment& environment);

/// Starts Python to ask whether it can find a module.
bool python_has_module(const fs::path& python, const Environment& environment,
                       const std::string& module);

}  // namespace smcluster
