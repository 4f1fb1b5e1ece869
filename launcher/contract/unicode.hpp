#pragma once

#include <string>
#include <string_view>

namespace smcluster {

/// Removes the first character of non-empty UTF-8 text. Lone surrogates pass, as in Python.
char32_t take_character(std::string_view& text);
void append_character(std::string& text, char32_t character);

/// Python's str.isprintable and str.upper.
bool is_printable(char32_t character);
std::string to_upper(std::string_view text);

}  // namespace smcluster
