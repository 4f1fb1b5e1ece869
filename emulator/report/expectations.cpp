#include "emulator/report/expectations.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <map>

#include "emulator/common/json.hpp"
#include "emulator/common/spelling.hpp"
#include "emulator/record/record_json.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

constexpr size_t max_expectation_bytes = 256 * megabyte;

bool is_pattern(const Json& value) {
  return value.is_object() && value.size() == 1 && value.begin().key().starts_with("$");
}

std::string shown(const Json& value) {
  const std::string text = to_text(value);
  return text.size() > 200 ? text.substr(0, 200) + "..." : text;
}

void validate_patterns(const Json& value, const std::string& place) {
  if (is_pattern(value)) {
    const std::string& kind = value.begin().key();
    const Json& argument = value.front();
    const bool valid = (kind == "$regex" && argument.is_string() &&
                        RE2(argument.get<std::string>(), RE2::Quiet).ok()) ||
                       (kind == "$contains" && argument.is_array()) ||
                       (kind == "$absent" && argument == true) ||
                       (is_one_of(kind, {"$below", "$above"}) && argument.is_number());
    if (!valid) {
      throw InputError(fmt::format(
          R"({}: {} is no valid pattern. Use {{"$regex": "RE2 syntax"}}, {{"$contains": [...]}}, )"
          R"({{"$absent": true}}, {{"$below": 1}} or {{"$above": 1}}.)",
          place, shown(value)));
    }
  }
  if (!value.is_structured()) return;
  for (const auto& item : value.items()) validate_patterns(item.value(), place + "." + item.key());
}

class Matcher {
 public:
  Words differences;

  /// `actual` is null where the record lacks the field.
  void match(const Json& expected, const Json* actual, const std::string& path) {
    if (is_pattern(expected) && expected.contains("$absent")) {
      if (actual != nullptr) differ(path, "nothing", shown(*actual));
    } else if (actual == nullptr) {
      differ(path, shown(expected), "nothing");
    } else if (is_pattern(expected)) {
      if (!fits(expected.begin().key(), expected.front(), *actual))
        differ(path, shown(expected), shown(*actual));
    } else if (expected.is_object() && actual->is_object()) {
      for (const auto& item : expected.items()) {
        match(item.value(), actual->contains(item.key()) ? &(*actual)[item.key()] : nullptr,
              path + "." + item.key());
      }
    } else if (expected.is_array() && actual->is_array() && expected.size() == actual->size()) {
      for (size_t i = 0; i < expected.size(); ++i)
        match(expected[i], &(*actual)[i], fmt::format("{}[{}]", path, i));
    } else if (!is_same_scalar(expected, *actual)) {
      differ(path, shown(expected), shown(*actual));
    }
  }

 private:
  void differ(const std::string& path, const std::string& expected, const std::string& actual) {
    differences.push_back(
        fmt::format("{}\n    expected {}\n    found    {}", path, expected, actual));
  }

  /// Variables and arguments are text, and people write 7777 for "7777".
  static bool is_same_scalar(const Json& expected, const Json& actual) {
    return expected == actual || (expected.is_primitive() && actual.is_primitive() &&
                                  plain_text(expected) == plain_text(actual));
  }

  static bool fits(const std::string& kind, const Json& argument, const Json& actual) {
    if (kind == "$regex")
      return RE2::FullMatch(plain_text(actual), "(?s)" + argument.get<std::string>());
    if (kind != "$contains")
      return actual.is_number() && (kind == "$below" ? actual < argument : actual > argument);
    return actual.is_array() &&
           std::all_of(argument.begin(), argument.end(), [&](const Json& wanted) {
             return std::any_of(actual.begin(), actual.end(), [&](const Json& item) {
               Matcher trial;
               trial.match(wanted, &item, "");
               return trial.differences.empty();
             });
           });
  }
};

Verdict verdict_on(const std::string& name, const Json& expected, const Json* actual) {
  Matcher matcher;
  matcher.match(expected, actual, name);
  return {name, std::move(matcher.differences)};
}

/// Hosts are found by name, so that a file need not list them all.
void check_hosts(const Json& expected, const HostRecords& hosts, std::vector<Verdict>& verdicts) {
  if (!expected.is_array()) {
    Json all = Json::array();
    for (const auto& host : hosts) all.push_back(host_to_json(host));
    verdicts.push_back(verdict_on("hosts", expected, &all));
    return;
  }
  std::map<std::string, const HostRecord*> by_name;
  for (const auto& host : hosts) by_name[host.name] = &host;
  for (size_t i = 0; i < expected.size(); ++i) {
    const std::string name =
        text_member(expected[i], "name", i < hosts.size() ? hosts[i].name : std::to_string(i));
    const Json host = by_name.contains(name) ? host_to_json(*by_name[name]) : Json();
    verdicts.push_back(
        verdict_on("hosts[" + name + "]", expected[i], host.is_null() ? nullptr : &host));
  }
}

}  // namespace

Json read_expectation(const fs::path& file) {
  Json expected = read_json(file, max_expectation_bytes);
  if (!expected.is_object())
    throw InputError(file.string() +
                     R"( must hold one JSON object, such as {"status": "Completed"})");
  const Json blank = record_to_json_without_hosts({});
  Words fields;
  for (const auto& item : blank.items()) fields.push_back(item.key());
  for (const auto& item : expected.items()) {
    if (has_item(fields, item.key())) continue;
    throw InputError(fmt::format("{}: a record has no field {:.80}; did you mean {}?",
                                 file.string(), item.key(), nearest(item.key(), fields)[0]));
  }
  if (member(expected, "format").is_number() && expected["format"] > record_format) {
    throw InputError(file.string() + " has a format from a newer smcluster; upgrade this one");
  }
  expected.erase("format");
  validate_patterns(expected, file.string() + ": ");
  return expected;
}

std::vector<Verdict> check_expectation(const Json& expected, const Record& record) {
  const Json actual = record_to_json_without_hosts(record);
  std::vector<Verdict> verdicts;
  if (!expected.contains("status"))
    verdicts.push_back(verdict_on("status", name_of(Status::completed), &actual["status"]));
  for (const auto& item : expected.items()) {
    if (item.key() == "hosts") {
      check_hosts(item.value(), record.hosts, verdicts);
    } else {
      verdicts.push_back(verdict_on(item.key(), item.value(), &member(actual, item.key())));
    }
  }
  return verdicts;
}

}  // namespace smcluster
