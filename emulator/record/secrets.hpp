#pragma once

#include "launcher/contract/py_value.hpp"
#include "launcher/support/environment.hpp"

namespace smcluster {

/// Such as .env, .env.local and secrets.env.
bool is_environment_file(const fs::path& file);

/// The values that nothing which smcluster writes may hold, in each spelling that a job gives them.
class Secrets {
 public:
  void add(const std::string& value);
  /// A hyperparameter, or a part of one.
  void add_nested(const std::string& name, const PyValue& value);
  void add_from(const Environment& environment);
  /// Lines of NAME=VALUE, as in a .env file.
  void add_from_assignments(std::string_view text);
  /// What gives itself away inside other text: a URL's password, Password=..., or a known token.
  void add_found_in(const std::string& text, int depth = 0);

  bool empty() const { return spellings_.empty(); }
  size_t longest() const { return empty() ? 0 : spellings_.front().size(); }
  std::string masked(std::string text) const;
  /// The first place from `wanted` on at which the text can be cut without parting a secret.
  size_t safe_cut(std::string_view text, size_t wanted) const;
  Words masked(Words words) const;
  Environment masked(Environment variables) const;

 private:
  Words spellings_;  ///< Longest first, so that a part never spoils the match of the whole.
};

}  // namespace smcluster
