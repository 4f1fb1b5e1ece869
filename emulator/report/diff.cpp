#include "emulator/report/diff.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <map>
#include <set>

namespace smcluster {
namespace {

using Flat = std::map<std::string, std::string>;

/// Importing a framework sets these, which only a launcher written in Python does.
bool is_import_side_effect(const std::string& name) {
  return is_one_of(name,
                   {"TF2_BEHAVIOR", "TPU_ML_PLATFORM", "TPU_ML_PLATFORM_VERSION",
                    "ENABLE_RUNTIME_UPTIME_TELEMETRY", "KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK"});
}

std::string portable(std::string text) {
  static const RE2 address(R"(\b(?:127\.(?:1[6-9]|[2-9]\d|\d{3})|10\.0)\.\d+\.\d+\b)");
  if (has_text(text, "127.") || has_text(text, "10.0."))
    RE2::GlobalReplace(&text, address, "ADDRESS");
  return text;
}

void flatten_process(Words argv, const Environment& env, const std::string& prefix, Flat& flat) {
  for (auto& word : argv) {
    const char* stand_in = word.starts_with("LD_PRELOAD=") ? "LD_PRELOAD=LIBRARY" : "python";
    word = machine_pattern(word).empty() ? portable(word) : stand_in;
  }
  flat[prefix + "argv"] = shell_join(argv);
  for (const auto& [name, value] : env) {
    if (name != "PYTHONPATH" && !is_import_side_effect(name))
      flat[fmt::format("{}env.{}", prefix, name)] = portable(value);
  }
}

Flat flatten(const HostRecord& host) {
  const RunnerRecord runner = host.runner.value_or(RunnerRecord{.kind = "none"});
  Flat flat{{"runner.kind", runner.kind}};
  flatten_process(runner.argv, runner.env, "runner.", flat);
  for (size_t i = 0; i < host.ranks.size(); ++i)
    flatten_process(host.ranks[i].argv, host.ranks[i].env, fmt::format("ranks[{}].", i), flat);
  return flat;
}

/// Long values, such as SM_TRAINING_ENV, are shown around their first difference.
std::string excerpt(const std::string& text, const std::string& other) {
  constexpr size_t width = 160;
  const auto common = static_cast<size_t>(
      std::mismatch(text.begin(), text.end(), other.begin(), other.end()).first - text.begin());
  const size_t start =
      std::max(text.size(), other.size()) <= width || common < 40 ? 0 : common - 40;
  return (start > 0 ? "..." : "") + text.substr(start, width) +
         (text.size() > start + width ? "..." : "");
}

void diff_host(const std::string& name, const Flat& first, const Flat& second, Words& lines) {
  std::set<std::string> keys;
  for (const Flat* side : {&first, &second}) {
    for (const auto& entry : *side) keys.insert(entry.first);
  }
  for (const auto& key : keys) {
    const std::string a = first.contains(key) ? first.at(key) : "(absent)";
    const std::string b = second.contains(key) ? second.at(key) : "(absent)";
    if (a != b)
      lines.push_back(
          fmt::format("{} {}\n  - {}\n  + {}", name, key, excerpt(a, b), excerpt(b, a)));
  }
}

}  // namespace

std::string machine_pattern(const std::string& word) {
  static const RE2 python(R"((.*/)?python[0-9.]*)");
  if (word.starts_with("LD_PRELOAD=")) return "LD_PRELOAD=.*";
  return word.starts_with("/") && RE2::FullMatch(word, python) ? python.pattern() : "";
}

Words diff_records(const Record& first, const Record& second) {
  std::map<std::string, const HostRecord*> unmatched;
  for (const auto& host : second.hosts) unmatched[host.name] = &host;
  Words lines;
  for (const auto& host : first.hosts) {
    const std::string& name = host.name;
    if (const auto other = unmatched.extract(name)) {
      diff_host(name, flatten(host), flatten(*other.mapped()), lines);
    } else {
      lines.push_back(name + " is only in the first run");
    }
  }
  for (const auto& entry : unmatched) lines.push_back(entry.first + " is only in the second run");
  return lines;
}

}  // namespace smcluster
