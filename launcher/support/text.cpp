#include "launcher/support/text.hpp"

#include <cctype>

namespace smcluster {

std::string join(const Words& words, std::string_view separator) {
  std::string text;
  for (const auto& word : words) {
    if (&word != words.data()) text += separator;
    text += word;
  }
  return text;
}

Words split(std::string_view text, std::string_view separators) {
  Words parts;
  size_t start = text.find_first_not_of(separators);
  while (start != std::string_view::npos) {
    const size_t end = text.find_first_of(separators, start);
    parts.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return parts;
}

std::string_view trim(std::string_view text, std::string_view characters) {
  const size_t first = text.find_first_not_of(characters);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(characters) - first + 1);
}

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    letter = static_cast<char>(tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string shell_quote(std::string_view text) {
  const bool plain = !text.empty() && std::all_of(text.begin(), text.end(), [](char letter) {
    return isalnum(static_cast<unsigned char>(letter)) != 0 || has_text("_@%+=:,./-", {&letter, 1});
  });
  return plain ? std::string(text) : "'" + replace_all(text, "'", R"('"'"')") + "'";
}

std::string shell_join(const Words& words) {
  Words quoted;
  for (const auto& word : words) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

}  // namespace smcluster
