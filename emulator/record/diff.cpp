#include "emulator/record/diff.hpp"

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

void flatten_process(const Json& process, const std::string& prefix, Flat& flat) {
  Words argv;
  for (const Json& each : member(process, "argv")) {
    const std::string word = each.is_string() ? each.get<std::string>() : to_text(each);
    const bool preload = word.starts_with("LD_PRELOAD=");
    argv.push_back(machine_pattern(word).empty() ? portable(word)
                   : preload                     ? "LD_PRELOAD=LIBRARY"
                                                 : "python");
  }
  flat[prefix + "argv"] = shell_join(argv);
  const Json& env = member(process, "env");
  for (const auto& item : env.items()) {
    if (item.key() == "PYTHONPATH" || is_import_side_effect(item.key())) continue;
    flat[prefix + "env." + item.key()] =
        portable(item.value().is_string() ? item.value().get<std::string>() : "");
  }
}

Flat flatten(const Json& host) {
  Flat flat{{"runner.kind", text_member(member(host, "runner"), "kind", "none")}};
  flatten_process(member(host, "runner"), "runner.", flat);
  size_t index = 0;
  for (const Json& rank : member(host, "ranks"))
    flatten_process(rank, fmt::format("ranks[{}].", index++), flat);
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

Words diff_records(const Json& first, const Json& second) {
  std::map<std::string, const Json*> unmatched;
  for (const Json& host : second["hosts"]) unmatched[text_member(host, "name")] = &host;
  Words lines;
  for (const Json& host : first["hosts"]) {
    const std::string name = text_member(host, "name");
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
