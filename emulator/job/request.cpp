#include "emulator/job/request.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "emulator/common/spelling.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

constexpr size_t max_violations = 10;

Words field_names(const Shape& shape) {
  Words names;
  for (const auto& part : shape.parts) names.push_back(part.name);
  return names;
}

/// The path at which a field of this name does belong, if any.
std::string place_of(const std::string& name, const Shape& shape) {
  for (const auto& part : shape.parts) {
    if (part.name == name) return name;
    const std::string inner = place_of(name, part);
    if (!inner.empty()) return part.name.empty() ? inner : part.name + "." + inner;
  }
  return {};
}

std::string advice_on_field(const std::string& unknown, const Words& known) {
  const std::string elsewhere = place_of(unknown, request_shape(RequestRules::local));
  if (!elsewhere.empty()) return "did you mean " + elsewhere + "?";
  const std::string likely = nearest(unknown, known).front();
  const bool similar =
      2 * edit_distance(unknown, likely) <= std::max(unknown.size(), likely.size());
  return similar ? "did you mean " + likely + "?" : "remove it, or make it a // comment";
}

int64_t characters_in(const std::string& text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

class Checker {
 public:
  std::vector<Violation> violations;

  void check(Json& value, const Shape& shape, const std::string& field) {
    if (violations.size() >= max_violations) return;
    switch (shape.type) {
      case Shape::text:
        return check_text(value, shape, field, true);
      case Shape::integer:
      case Shape::long_integer:
        return check_integer(value, shape, field);
      case Shape::boolean:
        return check_boolean(value, field);
      case Shape::structure:
        return check_structure(value, shape, field);
      case Shape::list:
        return check_list(value, shape, field);
      case Shape::map:
        return check_map(value, shape, field);
    }
  }

 private:
  /// A pattern in Java's syntax that RE2 lacks lets everything pass.
  bool matches(const std::string& text, const Shape& shape) {
    std::string pattern = shape.pattern;
    // RE2 takes a millisecond to unroll this repetition, and the limit on length implies it.
    const std::string repetition = fmt::format("{{0,{}}}", shape.most - 1);
    if (pattern.ends_with(repetition))
      pattern.replace(pattern.size() - repetition.size(), repetition.size(), "*");
    const RE2& regex = compiled_.try_emplace(pattern, pattern, RE2::Quiet).first->second;
    return !regex.ok() || RE2::FullMatch(text, regex);
  }

  void report(Violation violation) {
    if (violations.size() < max_violations) violations.push_back(std::move(violation));
  }

  bool check_range(int64_t actual, const Shape& shape, const char* measure, Violation violation) {
    if (actual >= shape.least && actual <= shape.most) return true;
    const bool low = actual < shape.least;
    violation.constraint = fmt::format("have {} {} than or equal to {}", measure,
                                       low ? "greater" : "less", low ? shape.least : shape.most);
    report(std::move(violation));
    return false;
  }

  void check_text(const Json& value, const Shape& shape, const std::string& field, bool show) {
    if (!value.is_string()) return report({field, "", "be text", "put it in quotes"});
    const auto& text = value.get_ref<const std::string&>();
    const std::string shown = show ? text.substr(0, 100) : "";
    if (!check_range(characters_in(text), shape, "length", {field, shown})) return;
    if (has_item(text, '\0')) return report({field, "", "not hold the character NUL", "remove it"});
    if (!shape.pattern.empty() && !matches(text, shape)) {
      report({field, shown, "satisfy regular expression pattern: " + shape.pattern, shape.advice});
    }
    if (!shape.choices.empty() && !has_item(shape.choices, text)) {
      report({field, shown, "satisfy enum value set: [" + join(shape.choices, ", ") + "]",
              "did you mean " + nearest(text, shape.choices).front() + "?"});
    }
  }

  void check_integer(Json& value, const Shape& shape, const std::string& field) {
    std::string text = plain_text(value);
    if (value.is_number_float() && text.ends_with(".0")) text.resize(text.size() - 2);
    const auto number = parse_number<int64_t>(trim(text));
    if (!number) return report({field, text.substr(0, 100), "be a whole number"});
    value = *number;
    check_range(*number, shape, "value", {field, text});
  }

  void check_boolean(Json& value, const std::string& field) {
    const std::string text = ascii_lower(plain_text(value));
    if (!is_one_of(text, {"true", "false"}))
      return report({field, text.substr(0, 100), "be true or false"});
    value = text == "true";
  }

  void check_structure(Json& value, const Shape& shape, const std::string& field) {
    if (!value.is_object()) return report({field, "", "be an object", "write it as {...}"});
    const std::string prefix = field.empty() ? "" : field + ".";
    const Words names = field_names(shape);
    for (const auto& item : value.items()) {
      if (has_item(names, item.key()) || violations.size() >= max_violations) continue;
      report({prefix + item.key().substr(0, 100), "", "be a field of CreateTrainingJob",
              advice_on_field(item.key(), names)});
    }
    for (const auto& part : shape.parts) {
      const Json& given = member(value, part.name);
      if (given.is_null() || (part.type == Shape::list && given.is_array() && given.empty())) {
        value.erase(part.name);
        if (part.required) report({prefix + part.name, "", "not be null", "add it"});
      } else {
        check(value[part.name], part, prefix + part.name);
      }
    }
  }

  void check_list(Json& value, const Shape& shape, const std::string& field) {
    if (!value.is_array()) return report({field, "", "be a list", "write it as [...]"});
    if (!check_range(static_cast<int64_t>(value.size()), shape, "length", {field})) return;
    for (size_t i = 0; i < value.size(); ++i) {
      check(value[i], shape.parts[0], fmt::format("{}[{}]", field, i));
    }
  }

  void check_map(Json& value, const Shape& shape, const std::string& field) {
    if (!value.is_object()) return report({field, "", "be an object", "write it as {...}"});
    if (!check_range(static_cast<int64_t>(value.size()), shape, "length", {field})) return;
    for (const auto& item : value.items()) {
      if (!item.value().is_string()) item.value() = to_text(item.value());
      check_text(item.key(), shape.parts[0], field + " key", true);
      check_text(item.value(), shape.parts[1], field + "." + item.key().substr(0, 100), false);
    }
  }

  std::map<std::string, RE2> compiled_;
};

}  // namespace

FiledRequest read_request(const fs::path& file) {
  Json document = read_json(file, max_request_bytes);
  if (!document.is_object()) {
    throw InputError(file.string() + " must hold one JSON object, a CreateTrainingJob request");
  }
  if (!document.contains("TrainingJobArn") && !document.contains("TrainingJobStatus"))
    return {.request = std::move(document)};
  Json request = Json::object();
  for (const auto& name : field_names(request_shape(RequestRules::local))) {
    if (document.contains(name)) request[name] = std::move(document[name]);
  }
  return {.request = std::move(request), .arn = text_member(document, "TrainingJobArn")};
}

std::vector<Violation> check_request(Json& request, RequestRules rules) {
  Checker checker;
  checker.check(request, request_shape(rules), "");
  return std::move(checker.violations);
}

void require_valid(Json& request, const std::string& source) {
  Words lines;
  for (const auto& [field, value, constraint, advice] :
       check_request(request, RequestRules::local)) {
    lines.push_back(fmt::format("{}: {}{} must {}{}", source, field,
                                value.empty() ? "" : " (" + to_text(value) + ")", constraint,
                                advice.empty() ? "" : "; " + advice));
  }
  if (!lines.empty()) throw InputError(join(lines, "\n"));
}

}  // namespace smcluster
