#include "launcher/support/environment.hpp"

#include <cctype>

namespace smcluster {

Environment process_environment() {
  Words assignments;
  for (char** entry = environ; *entry != nullptr; ++entry) assignments.emplace_back(*entry);
  return from_assignments(assignments);
}

Environment from_assignments(const Words& assignments) {
  Environment environment;
  for (const auto& entry : assignments) {
    const size_t equals = entry.find('=');
    if (equals == std::string::npos) continue;
    environment[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  return environment;
}

Words to_assignments(const Environment& environment) {
  Words assignments;
  assignments.reserve(environment.size());
  for (const auto& [name, value] : environment) assignments.emplace_back(name + "=").append(value);
  return assignments;
}

std::string value_of(const Environment& environment, std::string_view name,
                     std::string_view fallback) {
  const auto found = environment.find(name);
  return found == environment.end() ? std::string(fallback) : found->second;
}

void overlay(Environment& environment, const Environment& changes) {
  for (const auto& [name, value] : changes) environment[name] = value;
}

void prepend_path(Environment& environment, const std::string& name, const std::string& folder) {
  std::string& list = environment[name];
  list = list.empty() ? folder : folder + ":" + list;
}

bool is_shell_name(std::string_view name) {
  return !name.empty() && isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::all_of(name.begin(), name.end(),
                     [](unsigned char letter) { return isalnum(letter) != 0 || letter == '_'; });
}

fs::path find_program(const Environment& environment, const Words& names) {
  for (const auto& folder : split(value_of(environment, "PATH"), ":")) {
    for (const auto& name : names) {
      fs::path candidate = fs::path(folder) / name;
      if (access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate)) return candidate;
    }
  }
  return {};
}

std::vector<char*> c_array(const Words& words) {
  std::vector<char*> array;
  array.reserve(words.size() + 1);
  for (const auto& word : words) array.push_back(const_cast<char*>(word.c_str()));
  array.push_back(nullptr);
  return array;
}

}  // namespace smcluster
