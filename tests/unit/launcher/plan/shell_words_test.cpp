#include "launcher/plan/shell_words.hpp"

#include <fcntl.h>

#include "launcher/run/machine.hpp"
#include "launcher/support/child.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

class ShellWordsTest : public testing::Test {
 protected:
  ShellWordsTest() {
    for (const char* name : {"a.py", "b.py", "a b", ".hidden", "x"})
      write_file(folder.path() / name, "");
  }

  /// With no PATH, and only texts that the splitter has accepted.
  Captured ask_shell(const char* shell, const std::string& text) const {
    const Fd quiet = open_file("/dev/null", O_WRONLY);
    return capture({{shell, "-c", "printf '%s\\0' start " + text},
                    environment,
                    folder.path(),
                    -1,
                    quiet.get()});
  }

  void compare_with_dash(const Words& pieces, unsigned seed) {
    std::mt19937 random(seed);
    int accepted = 0;
    for (int round = 0; round < 1500; ++round) {
      const std::string text = random_text(random, pieces, 7);
      Words ours{"start"};
      if (!refusal_of([&] {
             append(ours, split_like_dash(text, environment, shell_machine(folder.path())).words);
           }).empty())
        continue;
      ++accepted;
      const Captured theirs = ask_shell("/bin/dash", text);
      ASSERT_EQ(theirs.exit_code, 0) << text;
      ASSERT_EQ(theirs.output, join(ours, std::string(1, '\0')) + '\0') << text;
    }
    EXPECT_GT(accepted, 300);
    EXPECT_EQ(names_in(folder.path()).size(), 5U);
  }

  TemporaryFolder folder;
  Environment environment{{"V", "v"},    {"SPACED", " p  q "}, {"GLOB", "*.py"},
                          {"EMPTY", ""}, {"HOME", "/ho me"},   {"PATH", "/none"}};
};

TEST_F(ShellWordsTest, RandomTextSplitsAsInDash) {
  compare_with_dash(
      {"a",   "b",     "x",    " ",       " ",          "\t",     "'",     "\"",   "''",
       "\\",  "\\\n",  "$V",   "$SPACED", "$GLOB",      "$EMPTY", "$NONE", "${V}", "$ ",
       "$1",  "$#",    "$@",   "~",       "~/",         "~root",  "#",     "*",    "?",
       ".py", "[a-b]", "[!a]", "]",       "=",          "é",      ",",     "{",    "}",
       ";",   ">f",    "\n",   "'a b'",   "\"$SPACED\""},
      1);
}

TEST_F(ShellWordsTest, RandomParameterFormsExpandAsInDash) {
  compare_with_dash({"a", " ", "\"", "${V:-a b}", "${NONE:-a b}", "${EMPTY-x}", "${EMPTY:-'q r'}",
                     "${V:+$SPACED}", "${NONE+x}", "${#SPACED}", "${GLOB%.py}", "${GLOB##*.}",
                     "${SPACED#?}", "${NEW:=n}", "$NEW", "${V:?}", "${NONE:-\"$V\"}", "${NONE:-*}"},
                    2);
}

TEST_F(ShellWordsTest, RefusesWhatAShellWouldRunRedirectOrChokeOn) {
  const std::map<std::string, Words> refused_for{
      {"$(", {"$(x)", "\"$(x)\"", "$\\\n(x)", "$((1))", "${V:-$(x)}"}},
      {"a backquote", {"`x`", "\"`x`\""}},
      {"an unquoted", {"a\nb", "# c\nb", "a;b", "a|b", "a&", "<a", "2>a", "(a", "a)"}},
      {"never closed", {"'a", "\"a"}},
      {"a ${", {"${V", "${oc.env:X}", "${}"}},
      {"is not set", {"${NONE?}"}}};
  for (const auto& [reason, texts] : refused_for) {
    for (const auto& text : texts) {
      EXPECT_THAT([&] { split_like_dash(text, environment, {}); },
                  testing::ThrowsMessage<ShellRefusal>(HasSubstr(reason)));
    }
  }
  EXPECT_THAT(split_like_dash("'$(x);' \\` \"a|b\" #;", environment, {}).words,
              ElementsAre("$(x);", "`", "a|b"));
}

TEST_F(ShellWordsTest, WhatOnlyBashWouldEvaluateIsRefusedForARealShell) {
  for (const char* text :
       {"$[1]", "\"$[1]\"", "$'a\\''b'", "${V:1}", "${!V}", "${V@P}", "${V[1]}"}) {
    const std::string construct = std::string(trim(text, "\"")).substr(0, 2);
    EXPECT_THAT([&] { require_inert_in_any_shell(text, environment); },
                testing::ThrowsMessage<ShellRefusal>(HasSubstr(construct)));
  }
  EXPECT_NO_THROW(require_inert_in_any_shell("./t.sh --re '^a$' '$[1]'", environment));
}

}  // namespace
}  // namespace smcluster
