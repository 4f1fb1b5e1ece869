#include "launcher/contract/unicode.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <clocale>
#include <cwctype>

namespace smcluster {
namespace {

locale_t unicode_locale() {
  static locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return locale != nullptr ? locale : (locale = newlocale(LC_CTYPE_MASK, "C", nullptr));
}

/// Spaces, format controls and private use: printable to libc, but not to Python.
constexpr std::array<std::pair<char32_t, char32_t>, 24> invisible{{
    {0xa0, 0xa0},       {0xad, 0xad},       {0x600, 0x605},     {0x61c, 0x61c},
    {0x6dd, 0x6dd},     {0x70f, 0x70f},     {0x890, 0x891},     {0x8e2, 0x8e2},
    {0x1680, 0x1680},   {0x180e, 0x180e},   {0x2000, 0x200f},   {0x2028, 0x202f},
    {0x205f, 0x206f},   {0x3000, 0x3000},   {0xd800, 0xf8ff},   {0xfeff, 0xfeff},
    {0xfff9, 0xfffb},   {0x110bd, 0x110bd}, {0x110cd, 0x110cd}, {0x13430, 0x1343f},
    {0x1bca0, 0x1bca3}, {0x1d173, 0x1d17a}, {0xe0000, 0xe007f}, {0xf0000, 0x10ffff},
}};

}  // namespace

char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) {
    text.remove_prefix(1);
    return lead;
  }
  char32_t character = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    character = character << 6U | (static_cast<unsigned char>(text[i]) & 0x3fU);
  }
  text.remove_prefix(length);
  return character;
}

void append_character(std::string& text, char32_t character) {
  if (character < 0x80) {
    text += static_cast<char>(character);
    return;
  }
  unsigned trailing = character < 0x800 ? 1 : (character < 0x10000 ? 2 : 3);
  text += static_cast<char>(0xff80U >> trailing | character >> (6 * trailing));
  while (trailing-- > 0) text += static_cast<char>(0x80U | (character >> (6 * trailing) & 0x3fU));
}

bool is_printable(char32_t character) {
  if (character < 0x80) return character >= 0x20 && character != 0x7f;
  const bool hidden = std::any_of(invisible.begin(), invisible.end(), [&](const auto& range) {
    return character >= range.first && character <= range.second;
  });
  return !hidden && iswprint_l(character, unicode_locale()) != 0;
}

std::string to_upper(std::string_view text) {
  std::string upper;
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (character == U'ß') {
      upper += "SS";
    } else {
      append_character(
          upper, character < 0x80 ? towupper(character) : towupper_l(character, unicode_locale()));
    }
  }
  return upper;
}

}  // namespace smcluster
