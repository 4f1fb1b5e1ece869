#pragma once

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace smcluster {

using Words = std::vector<std::string>;

std::string join(const Words& words, std::string_view separator);
/// Splits at any of the separators, and leaves out empty parts.
Words split(std::string_view text, std::string_view separators);
std::string_view trim(std::string_view text, std::string_view characters = " \t\r\n");
std::string ascii_lower(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// One shell word that means exactly `text`, spelt as Python's shlex.quote spells it.
std::string shell_quote(std::string_view text);
std::string shell_join(const Words& words);

inline bool has_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

template <typename Range, typename Item>
bool has_item(const Range& range, const Item& item) {
  return std::find(range.begin(), range.end(), item) != range.end();
}

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return has_item(choices, text);
}

inline void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// The whole text must be the number.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

}  // namespace smcluster
