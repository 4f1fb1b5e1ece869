#pragma once

#include <map>

#include "launcher/support/files.hpp"
#include "launcher/support/text.hpp"

namespace smcluster {

using Environment = std::map<std::string, std::string, std::less<>>;

Environment process_environment();
Environment from_assignments(const Words& assignments);
Words to_assignments(const Environment& environment);
std::string value_of(const Environment& environment, std::string_view name,
                     std::string_view fallback = {});
void overlay(Environment& environment, const Environment& changes);
/// Puts a folder first in a colon-separated variable such as PATH.
void prepend_path(Environment& environment, const std::string& name, const std::string& folder);
bool is_shell_name(std::string_view name);

/// The first executable on PATH with one of the names; empty if there is none.
fs::path find_program(const Environment& environment, const Words& names);
inline fs::path find_python(const Environment& environment) {
  return find_program(environment, {"python3", "python"});
}

/// The null-terminated array that exec wants. It points into `words`.
std::vector<char*> c_array(const Words& words);

}  // namespace smcluster
