#include "emulator/record/secrets.hpp"

#include <re2/re2.h>

#include <cstring>

#include "emulator/job/json.hpp"

namespace smcluster {
namespace {

/// Masking anything shorter would hide more of the log than of the secret.
constexpr size_t shortest_secret = 4;

/// Lower-case words, split at punctuation and inside camelCase.
Words words_of_name(std::string_view name) {
  std::string spaced;
  for (size_t i = 0; i < name.size(); ++i) {
    const auto letter = static_cast<unsigned char>(name[i]);
    if (i > 0 && isupper(letter) != 0 && islower(static_cast<unsigned char>(name[i - 1])) != 0)
      spaced += ' ';
    spaced += isalpha(letter) != 0 ? name[i] : ' ';
  }
  return split(ascii_lower(spaced), " ");
}

std::string without_quotes(const std::string& quoted) {
  return quoted.substr(1, quoted.size() - 2);
}

/// The forms that JSON, Python's repr and shell quoting give a text.
Words escaped_forms(const std::string& text) {
  return {without_quotes(py_dumps(text)), without_quotes(to_text(text)),
          without_quotes(without_quotes(py_str(Words{text}))), replace_all(text, "'", R"('"'"')")};
}

}  // namespace

bool is_secret_name(std::string_view name) {
  const Words words = words_of_name(name);
  if (words.empty()) return false;
  const std::string& last = words.back();
  const std::string before = words.size() > 1 ? words[words.size() - 2] : "";
  if (last == "token") {
    return !is_one_of(before,
                      {"bos",         "eos",         "pad",     "unk",       "sep",      "cls",
                       "mask",        "special",     "start",   "end",       "stop",     "image",
                       "placeholder", "initializer", "per",     "max",       "min",      "num",
                       "next",        "first",       "last",    "sos",       "prefix",   "suffix",
                       "instance",    "class",       "trigger", "separator", "delimiter"});
  }
  if (last == "key") {
    return is_one_of(before, {"api", "access", "secret", "private", "license", "auth", "encryption",
                              "signing", "wandb", "openai"});
  }
  for (const char* ending : {"token", "secret", "password", "passwd", "passphrase", "apikey",
                             "accesskey", "secretkey"}) {
    if (last.ends_with(ending)) return true;
  }
  if (last == "pass")
    return is_one_of(before,
                     {"db", "database", "smtp", "mysql", "redis", "admin", "user", "proxy"});
  if (is_one_of(last, {"credential", "credentials", "pat"}) || (!before.empty() && last == "pwd"))
    return true;
  // A qualifier may follow, as in hf_token_read. Other endings say where a secret is, or how long.
  return words.size() > 2 &&
         is_one_of(last, {"read", "write", "base", "prod", "dev", "test", "value"}) &&
         is_secret_name(join({words.begin(), words.end() - 1}, "_"));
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

void Secrets::add_password_of_url(const std::string& text) {
  if (!has_text(text, "@")) return;
  static const RE2 url(R"(://[^/:@\s]*:([^/\s]+)@)");
  std::string password;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, url, &password);) add(password);
}

void Secrets::add_nested(const std::string& name, const PyValue& value) {
  if (const auto* text = value.as<std::string>()) add_password_of_url(*text);
  for (const auto& item : value.items())
    add_nested(is_secret_name(name) ? name : item.key, item.value);
  for (const auto& item : value.list()) add_nested(name, item);
  if (is_secret_name(name) && value.list().empty() && value.items().empty()) add(py_str(value));
}

void Secrets::add_from(const Job& job) {
  add_from(job.environment);
  for (const auto& [key, text] : job.hyperparameters) {
    const PyValue value = decode_hyperparameter(text);
    add_nested(key, value);
    if (is_secret_name(key) && value.as<double>() != nullptr) add(text);
  }
  // Commands and MPI options: --hf-token VALUE, --hf-token=VALUE and -x HF_TOKEN=VALUE.
  Words words = split(join(job.command, " "), " \t\n");
  for (const auto& entry : job.hyperparameters) {
    if (entry.first.ends_with("_mpi_options"))
      append(words, split(job.text_hyperparameter(entry.first), " \t\n"));
  }
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t equals = words[i].find('=');
    if (!is_secret_name(words[i].substr(0, equals))) continue;
    if (equals != std::string::npos) {
      add(words[i].substr(equals + 1));
    } else if (words[i].starts_with("--") && i + 1 < words.size() &&
               !words[i + 1].starts_with("--")) {
      add(words[i + 1]);
    }
  }
}

void Secrets::add_from(const Environment& environment) {
  for (const auto& [name, value] : environment) {
    if (is_secret_name(name)) add(value);
    add_password_of_url(value);
  }
}

std::string Secrets::masked(std::string text) const {
  for (const auto& spelling : spellings_) {
    if (memmem(text.data(), text.size(), spelling.data(), spelling.size()) != nullptr)
      text = replace_all(text, spelling, "***");
  }
  return text;
}

void Secrets::mask(Json& value) const {
  if (empty()) return;
  if (value.is_string()) value = masked(value.get<std::string>());
  if (!value.is_structured()) return;
  for (Json& part : value) mask(part);
}

}  // namespace smcluster
