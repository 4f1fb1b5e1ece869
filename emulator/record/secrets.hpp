#pragma once

#include "emulator/job/job.hpp"

namespace smcluster {

/// True for HF_TOKEN and db-password, and not for max_tokens or pad_token.
bool is_secret_name(std::string_view name);

/// The values that nothing which smcluster writes may hold, in each spelling that a job gives them.
class Secrets {
 public:
  void add_from(const Job& job);
  void add_from(const Environment& environment);

  bool empty() const { return spellings_.empty(); }
  size_t longest() const { return empty() ? 0 : spellings_.front().size(); }
  std::string masked(std::string text) const;
  void mask(nlohmann::ordered_json& value) const;

 private:
  void add(const std::string& value);
  void add_password_of_url(const std::string& text);
  void add_nested(const std::string& name, const PyValue& value);

  Words spellings_;  ///< Longest first, so that a part never spoils the match of the whole.
};

}  // namespace smcluster
