#include "emulator/storage/requirements.hpp"

#include <fmt/format.h>
#include <iconv.h>
#include <re2/re2.h>

#include <array>

namespace smcluster {
namespace {

/// pip honours a byte-order mark, and PowerShell's `pip freeze >` writes UTF-16.
std::string decoded(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) return std::string(bytes.substr(3));
  if (!bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) return std::string(bytes);
  std::string text(2 * bytes.size(), '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  size_t left = bytes.size();
  size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  return text.substr(0, text.size() - room);
}

std::string with_variables(const std::string& line, const Environment& environment) {
  static const RE2 variable(R"(\$\{([A-Z0-9_]+)\})", RE2::Latin1);
  std::string filled = line;
  std::string name;
  for (re2::StringPiece rest(line); RE2::FindAndConsume(&rest, variable, &name);) {
    const std::string value = value_of(environment, name);
    if (!value.empty()) filled = replace_all(filled, fmt::format("${{{}}}", name), value);
  }
  return filled;
}

/// The path that a location names; none for a URL that is remote, or has escapes.
std::optional<std::string> local_path(const std::string& location) {
  static const RE2 file_url(R"((?:\w+\+)?file:(?://(?:localhost)?)?([^#]*)(?:#.*)?)", RE2::Latin1);
  std::string path;
  const bool is_file_url = RE2::FullMatch(location, file_url, &path);
  if (is_file_url ? has_text(path, "%") : has_text(location, "://")) return std::nullopt;
  return is_file_url ? path : location.substr(0, location.find('#'));
}

void add_package(const std::string& given, Requirements& found) {
  static const RE2 repository(R"(^(git|hg|svn|bzr)[+@])", RE2::Latin1);
  static const RE2 fixed(R"(@[0-9a-f]{40}\b|#sha\d+=|\.whl($|[?#])|-\d+\.\d[^/]*\.(tar\.gz|zip)$)",
                         RE2::Latin1);
  const auto path = local_path(given);
  if (!path || RE2::PartialMatch(given, repository)) {
    const bool is_fixed = RE2::PartialMatch(given, fixed) && !given.starts_with("file:");
    found.is_moving = found.is_moving || !is_fixed;
    return;
  }
  found.packages.push_back(path->ends_with("]") ? path->substr(0, path->rfind('[')) : *path);
}

/// optparse takes any unambiguous start of a long option.
bool is_option(std::string_view given, std::string_view letter, std::string_view name) {
  return given == letter || (given.size() > 3 && name.starts_with(given));
}

void add_option(const std::string& option, const std::string& value, Requirements& found) {
  const auto path = local_path(value);
  if (is_option(option, "-e", "--editable")) add_package(value, found);
  if (is_option(option, "-r", "--requirement") || is_option(option, "-c", "--constraint")) {
    if (path) found.includes.push_back(*path);
    found.is_moving = found.is_moving || !path;
  }
  found.is_moving = found.is_moving || (!path && value.starts_with("file:"));
  if (!path) return;
  if (is_option(option, "-f", "--find-links")) found.stocks.push_back(*path);
  if (is_option(option, "-i", "--index-url") || is_option(option, "", "--extra-index-url"))
    found.indexes.push_back(*path);
}

void add_options(const std::string& line, Requirements& found) {
  // As shlex splits: a word is plain characters and quotations.
  static const RE2 word(R"(((?:[^\s'"]|'[^']*'|"[^"]*")+))", RE2::Latin1);
  static const RE2 with_value(R"((--[^=]+)=(.*)|(-[a-z])(.+))", RE2::Latin1);
  std::string option;
  std::string text;
  for (re2::StringPiece rest(line); RE2::FindAndConsume(&rest, word, &text);) {
    std::erase_if(text, [](char letter) { return letter == '"' || letter == '\''; });
    std::array<std::string, 4> parts;
    if (RE2::FullMatch(text, with_value, parts.data(), &parts[1], &parts[2], &parts[3])) {
      add_option(parts[0] + parts[2], parts[1] + parts[3], found);
    } else if (!text.starts_with("-") && !option.empty()) {
      add_option(option, text, found);
    }
    option = text.starts_with("-") ? text : "";
  }
}

void add_requirement(const std::string& line, Requirements& found) {
  static const RE2 options_and_markers(R"(\s+-.*|\s*;.*)", RE2::Latin1);
  static const RE2 name_before_url(R"(^[\w.-]+\s*(\[[^\]]*\])?\s*@\s*)", RE2::Latin1);
  static const RE2 location(R"(/|^\.|^file:|\.(whl|zip|tar|tgz|tbz|txz|gz|bz2|xz)(\[.*\])?$)",
                            RE2::Latin1);
  std::string target = line;
  RE2::Replace(&target, options_and_markers, "");
  RE2::Replace(&target, name_before_url, "");
  if (RE2::PartialMatch(target, location)) add_package(target, found);
}

}  // namespace

Requirements parse_requirements(std::string_view bytes, const Environment& environment) {
  static const RE2 whole_comment(R"((?m)^[ \t]*#.*$)", RE2::Latin1);
  static const RE2 last_comment(R"((^|\s)#.*)", RE2::Latin1);
  std::string text = replace_all(replace_all(decoded(bytes), "\r\n", "\n"), "\r", "\n");
  RE2::GlobalReplace(&text, whole_comment, "");
  Requirements found;
  for (auto& typed : split(replace_all(text, "\\\n", ""), "\n")) {
    RE2::Replace(&typed, last_comment, "");
    const std::string line(trim(with_variables(typed, environment)));
    if (line.empty()) continue;
    found.lines.push_back(line);
    line.starts_with("-") ? add_options(line, found) : add_requirement(line, found);
  }
  return found;
}

Requirements requirements_from_variables(const Environment& environment) {
  Requirements found;
  for (const auto& [name, values] : environment) {
    if (!name.starts_with("PIP_")) continue;
    found.lines.emplace_back(name + "=").append(values);
    const std::string option = "--" + replace_all(ascii_lower(name.substr(4)), "_", "-");
    for (const auto& value : split(values, " \t\n")) add_option(option, value, found);
  }
  return found;
}

}  // namespace smcluster
