#include "emulator/serve/log_filter.hpp"

#include <re2/re2.h>

#include "emulator/serve/http.hpp"

namespace smcluster::api {

LogFilter::LogFilter(std::string_view pattern) {
  pattern = trim(pattern);
  if (pattern.size() > 1 && pattern.starts_with('%') && pattern.ends_with('%'))
    regex_ = std::make_shared<RE2>(std::string(pattern.substr(1, pattern.size() - 2)), RE2::Quiet);
  if (pattern.starts_with('{') || pattern.starts_with('[') || (regex_ && !regex_->ok())) {
    throw ApiError(400, "InvalidParameterException",
                   "smcluster reads a filter pattern of terms, or one %regex%.");
  }
  if (regex_) return;
  static const RE2 term(R"re(([?-]?)(?:"((?:[^"\\]|\\.)*)"|(\S+)))re");
  re2::StringPiece rest(pattern.data(), pattern.size());
  std::string sign;
  std::string quoted;
  std::string bare;
  while (RE2::FindAndConsume(&rest, term, &sign, &quoted, &bare)) {
    Words& kind = sign == "?" ? alternatives_ : sign == "-" ? excluded_ : required_;
    kind.push_back(bare + replace_all(quoted, "\\\"", "\""));
  }
  // CloudWatch ignores optional terms beside any other.
  if (!required_.empty() || !excluded_.empty()) alternatives_.clear();
}

bool LogFilter::matches(const std::string& line) const {
  if (regex_) return RE2::PartialMatch(line, *regex_);
  const auto is_in_line = [&](const std::string& term) { return has_text(line, term); };
  return std::ranges::all_of(required_, is_in_line) &&
         std::ranges::none_of(excluded_, is_in_line) &&
         (alternatives_.empty() || std::ranges::any_of(alternatives_, is_in_line));
}

}  // namespace smcluster::api
