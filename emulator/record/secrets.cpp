#include "emulator/record/secrets.hpp"

#include <re2/re2.h>

#include <cstring>

#include "emulator/common/json.hpp"
#include "emulator/record/secret_names.hpp"
#include "launcher/plan/shell_words.hpp"

namespace smcluster {
namespace {

/// Masking anything shorter would hide more of the log than of the secret.
constexpr size_t shortest_secret = 4;

std::string without_quotes(const std::string& quoted) {
  return quoted.substr(1, quoted.size() - 2);
}

/// The forms that JSON, Python's repr and shell quoting give a text.
Words escaped_forms(const std::string& text) {
  return {without_quotes(py_dumps(text)), without_quotes(to_text(text)),
          without_quotes(without_quotes(py_str(Words{text}))), replace_all(text, "'", R"('"'"')")};
}

}  // namespace

bool is_environment_file(const fs::path& file) {
  const std::string name = file.filename();
  return name.starts_with(".env") || name.ends_with(".env");
}

void Secrets::add(const std::string& value) {
  if (is_one_of(ascii_lower(value), {"true", "false", "none", "null"})) return;
  // A shell may split a value or strip its quotes, and logs are masked line by line.
  Words parts = split(value, "\r\n");
  parts.push_back(value);
  static const RE2 expansion(R"(\$(\{[^}]*\}|[A-Za-z_]\w*|.))");
  std::string between_expansions = value;
  RE2::GlobalReplace(&between_expansions, expansion, "\n");
  append(parts, split(between_expansions, "\n"));
  try {
    append(parts, split_like_dash(value, {}, {}).words);
  } catch (const ShellRefusal&) {
    append(parts, split(value, " \t"));
  }
  for (const auto& part : parts) {
    if (part.size() < shortest_secret) continue;
    spellings_.push_back(part);
    for (const auto& once : escaped_forms(part)) {
      spellings_.push_back(once);
      append(spellings_, escaped_forms(once));
    }
  }
  std::sort(spellings_.begin(), spellings_.end(), [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  });
  spellings_.erase(std::unique(spellings_.begin(), spellings_.end()), spellings_.end());
}

void Secrets::add_found_in(const std::string& text, int depth) {
  constexpr int max_depth = 3;
  const auto each_match = [&](const RE2& pattern, const auto& use) {
    std::string first;
    std::string second;
    for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, pattern, &first, &second);)
      use(first, second);
  };
  // Compiling a pattern takes longer than the rest of this, and most values need none.
  if (has_text(text, "@")) {
    static const RE2 login(R"((\w+)://([^/\s]+)@)", RE2::Latin1);
    each_match(login, [&](const std::string& scheme, const std::string& account) {
      const size_t colon = account.find(':');
      const std::string password = colon == std::string::npos ? "" : account.substr(colon + 1);
      add(password);
      // Where there is no real password, the user is a token.
      if (scheme.starts_with("http") && is_one_of(password, {"", "x-oauth-basic"}))
        add(account.substr(0, colon));
    });
  }
  if (has_text(text, "=") || has_text(text, ": ") || has_text(text, "\":")) {
    static const RE2 named(R"(([A-Za-z][\w-]*)(?:\s*=\s*|"?: +|":)(?:(?i:bearer|basic|token) +)?)"
                           R"(("[^"]*"|'[^']*'|\{[^{}":]*\}|[^\s;&,"'{}]+)?)",
                           RE2::Latin1);
    each_match(named, [&](const std::string& name, const std::string& value) {
      const std::string bare(trim(value, "\"'{}"));
      // In a connection string, this is not the working folder.
      if (is_secret(name, bare) || (ascii_lower(name) == "pwd" && has_text(text, ";"))) {
        add(bare);
      } else if (depth < max_depth) {
        add_found_in(bare, depth + 1);
      }
    });
  }
  constexpr std::array starts{"hf_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "sk-"};
  if (std::none_of(starts.begin(), starts.end(), [&](auto start) { return has_text(text, start); }))
    return;
  static const RE2 known(R"(\b((hf_|gh[pos]_|github_pat_|glpat-|sk-)[\w-]*?[A-Za-z0-9]{20}[\w-]*))",
                         RE2::Latin1);
  each_match(known, [&](const std::string& token, const std::string& /*start*/) { add(token); });
}

void Secrets::add_nested(const std::string& name, const PyValue& value) {
  if (const auto* text = value.as<std::string>()) add_found_in(*text);
  for (const auto& item : value.items())
    add_nested(is_secret_name(name) ? name : item.key, item.value);
  for (const auto& item : value.list()) add_nested(name, item);
  const bool is_scalar = value.list().empty() && value.items().empty();
  if (is_scalar && is_secret(name, py_str(value))) add(py_str(value));
}

void Secrets::add_from_assignments(std::string_view text) {
  static const RE2 assignment(
      R"re(^\W*(?:export\s+)?([\w.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(.*?)\s*(?:\s#.*)?$))re",
      RE2::Latin1);
  for (const auto& line : split(text, "\r\n")) {
    std::string name;
    std::array<std::string, 3> forms;
    if (RE2::PartialMatch(line, assignment, &name, forms.data(), &forms[1], &forms[2]))
      add_from(Environment{{name, forms[0] + forms[1] + forms[2]}});
  }
}

void Secrets::add_from(const Environment& environment) {
  for (const auto& [name, value] : environment) {
    if (is_secret(name, value)) add(value);
    add_found_in(value);
  }
}

std::string Secrets::masked(std::string text) const {
  for (const auto& spelling : spellings_) {
    if (memmem(text.data(), text.size(), spelling.data(), spelling.size()) != nullptr)
      text = replace_all(text, spelling, "***");
  }
  return text;
}

size_t Secrets::safe_cut(std::string_view text, size_t wanted) const {
  for (const auto& spelling : spellings_) {
    const size_t from = wanted - std::min(wanted, spelling.size() - 1);
    const size_t found = text.substr(0, wanted + spelling.size() - 1).find(spelling, from);
    if (found != std::string_view::npos) return found + spelling.size();
  }
  return wanted;
}

Words Secrets::masked(Words words) const {
  for (auto& word : words) word = masked(std::move(word));
  return words;
}

Environment Secrets::masked(Environment variables) const {
  for (auto& [name, value] : variables) value = masked(std::move(value));
  return variables;
}

}  // namespace smcluster
