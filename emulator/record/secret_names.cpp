#include "emulator/record/secret_names.hpp"

#include <re2/re2.h>

#include "launcher/support/text.hpp"

namespace smcluster {
namespace {

enum class Secrecy { no, perhaps, yes };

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

/// Beside `key` or `token`, these leave no doubt.
bool names_service_or_access(std::string_view word) {
  return is_one_of(
      word,
      {"api",       "access",     "secret",   "private",     "license",      "auth",    "oauth",
       "bearer",    "encryption", "signing",  "account",     "subscription", "storage", "deploy",
       "ssh",       "hmac",       "hf",       "huggingface", "hub",          "wandb",   "openai",
       "anthropic", "kaggle",     "comet",    "neptune",     "mlflow",       "clearml", "github",
       "gitlab",    "gh",         "azure",    "aws",         "gcp",          "google",  "gemini",
       "ngc",       "cohere",     "roboflow", "databricks",  "slack",        "pypi",    "datadog"});
}

bool names_part_of_text(std::string_view word) {
  return is_one_of(word, {"bos",     "eos",      "pad",       "unk",       "sep",         "cls",
                          "mask",    "special",  "start",     "end",       "stop",        "image",
                          "per",     "max",      "min",       "num",       "next",        "first",
                          "last",    "sos",      "prefix",    "suffix",    "instance",    "class",
                          "trigger", "padding",  "separator", "delimiter", "placeholder", "eot",
                          "blank",   "response", "video",     "audio",     "initializer"});
}

bool names_part_of_data(std::string_view word) {
  return is_one_of(word, {"sort",   "label", "text",   "input",  "output",    "target", "primary",
                          "group",  "index", "metric", "column", "feature",   "cache",  "partition",
                          "object", "data",  "image",  "model",  "foreign",   "join",   "public",
                          "s",      "file",  "prompt", "id",     "monitor",   "split",  "dataset",
                          "hash",   "range", "row",    "config", "checkpoint"});
}

/// It says where a secret is, or how it is used.
bool describes_secret(std::string_view word) {
  return is_one_of(word, {"id",     "ids",     "file",   "path", "dir",    "name",     "arn",
                          "url",    "uri",     "limit",  "len",  "length", "size",     "count",
                          "type",   "enabled", "header", "env",  "region", "endpoint", "timeout",
                          "expiry", "ttl",     "mode",   "max",  "min",    "prefix",   "version"});
}

bool is_upper_case(std::string_view name) {
  return std::none_of(name.begin(), name.end(), [](unsigned char c) { return islower(c) != 0; });
}

Secrecy secrecy_of_word(const Words& words, size_t index, bool is_variable) {
  const std::string& word = words[index];
  const std::string before = index > 0 ? words[index - 1] : "";
  const std::string after = index + 1 < words.size() ? words[index + 1] : "";
  const auto yes_if = [](bool holds, Secrecy otherwise) {
    return holds ? Secrecy::yes : otherwise;
  };
  const bool is_qualified = names_service_or_access(before) || names_service_or_access(after);
  if (word == "token" && names_part_of_text(before)) return Secrecy::no;
  if (word == "token") return yes_if(after.empty() || is_qualified, Secrecy::perhaps);
  if (word == "key" && !is_qualified && names_part_of_data(before)) return Secrecy::no;
  if (word == "key")
    return yes_if(is_qualified || (is_variable && after.empty()), Secrecy::perhaps);
  if (word == "pass") {
    return yes_if(is_variable || is_one_of(before, {"db", "database", "smtp", "mysql", "redis",
                                                    "admin", "user", "proxy"}),
                  Secrecy::perhaps);
  }
  if (word == "auth" || word == "sig" || word == "signature") return Secrecy::perhaps;
  for (const char* ending : {"token", "secret", "password", "passwd", "passphrase", "apikey",
                             "accesskey", "secretkey", "privatekey"}) {
    if (word.ends_with(ending)) return Secrecy::yes;
  }
  return yes_if(is_one_of(word, {"credential", "credentials", "creds", "pat", "authorization"}) ||
                    (!before.empty() && word == "pwd"),
                Secrecy::no);
}

Secrecy secrecy_of(std::string_view name) {
  const Words words = words_of_name(name);
  Secrecy most = Secrecy::no;
  if (words.empty() || describes_secret(words.back())) return most;
  for (size_t i = 0; i < words.size(); ++i)
    most = std::max(most, secrecy_of_word(words, i, is_upper_case(name)));
  return most;
}

bool looks_generated(std::string_view value) {
  static const RE2 shape(R"([\w+/=%~-]{16,})");
  // Names made of words change between letters and digits only a few times.
  static const RE2 mixed(R"((?:[A-Za-z]\d.*){3}|(?:[a-z][A-Z].*){4})");
  const re2::StringPiece text(value.data(), value.size());
  return RE2::FullMatch(text, shape) && RE2::PartialMatch(text, mixed);
}

}  // namespace

bool is_secret_name(std::string_view name) {
  return secrecy_of(name) == Secrecy::yes;
}

bool is_secret(std::string_view name, std::string_view value) {
  const Secrecy secrecy = secrecy_of(name);
  return secrecy == Secrecy::yes || (secrecy == Secrecy::perhaps && looks_generated(value));
}

}  // namespace smcluster
