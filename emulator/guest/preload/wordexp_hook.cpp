// wordexp matches patterns inside libc, where no hook reaches. So the pattern characters are
// disguised while it does the rest, and matched afterwards.

#include <glob.h>
#include <wordexp.h>

#include <cstdlib>
#include <string_view>

#include "emulator/guest/preload/exec_hooks.hpp"
#include "emulator/guest/preload/hook.hpp"
#include "emulator/guest/preload/host.hpp"

namespace smcluster::preload {
namespace {

constexpr std::string_view pattern_characters = "*?[";
constexpr std::string_view disguises = "\x1c\x1d\x1e";

/// The last character of the quotation or substitution that starts at `start`.
char* end_of_construct(char* start) {
  if (start[1] == 0) return start;
  if (start[0] == '\\') return start + 1;
  const bool is_dollar = start[0] == '$';
  // $* and $? are parameters.
  if (is_dollar && start[1] != '(' && start[1] != '{')
    return pattern_characters.find(start[1]) != std::string_view::npos ? start + 1 : start;
  const char opening = is_dollar ? start[1] : start[0];
  const char closing = opening == '(' ? ')' : opening == '{' ? '}' : opening;
  char* at = start + (is_dollar ? 2 : 1);
  for (int depth = 1; *at != 0; ++at) {
    if (*at == '\\' && opening != '\'' && at[1] != 0) {
      ++at;
    } else if (*at == closing) {
      if (--depth == 0) return at;
    } else if (*at == opening) {
      ++depth;
    }
  }
  return at - 1;
}

void disguise_patterns(char* text) {
  for (char* at = text; *at != 0; ++at) {
    if (strchr("\\'\"`$", *at) != nullptr) {
      at = end_of_construct(at);
    } else if (const size_t kind = pattern_characters.find(*at); kind != std::string_view::npos) {
      *at = disguises[kind];
    }
  }
}

/// Returns whether the word is a pattern.
bool reveal_patterns(char* word) {
  bool is_pattern = false;
  for (; *word != 0; ++word) {
    const size_t kind = disguises.find(*word);
    if (kind == std::string_view::npos) continue;
    *word = pattern_characters[kind];
    is_pattern = true;
  }
  return is_pattern;
}

/// Puts the matches in place of one word, and returns how many there are; 0 if memory ran out.
size_t replace_with_matches(wordexp_t& words, size_t index) {
  glob_t found{};
  if (glob(words.we_wordv[index], GLOB_NOCHECK, nullptr, &found) != 0) return 0;
  const size_t count = found.gl_pathc;
  const size_t size = words.we_offs + words.we_wordc + 1;
  auto** list = static_cast<char**>(realloc(words.we_wordv, (size + count) * sizeof(char*)));
  if (list != nullptr) {
    free(list[index]);
    memmove(list + index + count, list + index + 1, (size - index - 1) * sizeof(char*));
    for (size_t i = 0; i < count; ++i) list[index + i] = strdup(found.gl_pathv[i]);
    words.we_wordv = list;
    words.we_wordc += count - 1;
  }
  globfree(&found);
  return list != nullptr ? count : 0;
}

}  // namespace

HOOK(int, wordexp, (const char* text, wordexp_t* words, int flags)) {
  restore_own_environment();
  if (host().job == nullptr || host().job->rule_count == 0)
    return NEXT(wordexp)(text, words, flags);
  char* disguised = strdup(text);
  if (disguised == nullptr) return WRDE_NOSPACE;
  disguise_patterns(disguised);
  const size_t earlier = (flags & WRDE_APPEND) != 0 ? words->we_wordc : 0;
  const int error = NEXT(wordexp)(disguised, words, flags);
  free(disguised);
  if (error != 0) return error;
  for (size_t i = words->we_offs + earlier; i < words->we_offs + words->we_wordc;) {
    const size_t count = reveal_patterns(words->we_wordv[i]) ? replace_with_matches(*words, i) : 1;
    if (count == 0) return WRDE_NOSPACE;
    i += count;
  }
  return 0;
}

}  // namespace smcluster::preload
