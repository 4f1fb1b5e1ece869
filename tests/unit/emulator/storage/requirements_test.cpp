#include "emulator/storage/requirements.hpp"

#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

std::string as_utf16(const std::string& ascii) {
  std::string bytes = "\xff\xfe";
  for (const char letter : ascii) bytes += {letter, '\0'};
  return bytes;
}

TEST(Requirements, EveryWayOfSavingAFileReadsTheSame) {
  std::mt19937 random(1);
  const Words includes{"-r base.txt",     "-rbase.txt",          "--requirement=base.txt",
                       "-c \"base.txt\"", "--requirem base.txt", "-r \\\n  ${NAME}.txt"};
  for (int round = 0; round < 300; ++round) {
    const auto noise = [&] { return random_text(random, {"\n", "# -r no.txt \\\n", "  \n"}, 3); };
    std::string text = noise() + includes[random() % includes.size()] +
                       random_text(random, {" ", " # -e ./no"}, 2) + "\n" + noise() +
                       "-e ./lib[extra]\nplain>=1 ; python_version > '3'\n" + noise();
    if (random() % 2 == 0) text = replace_all(text, "\n", "\r\n");
    const Words saved{text, "\xef\xbb\xbf" + text, as_utf16(text)};
    const Requirements found = parse_requirements(saved[random() % 3], {{"NAME", "base"}});
    EXPECT_THAT(found.includes, ElementsAre("base.txt")) << text;
    EXPECT_THAT(found.packages, ElementsAre("./lib")) << text;
    EXPECT_EQ(found.lines.size(), 3U) << text;
  }
}

TEST(Requirements, LocalPackagesAreFoundInEachForm) {
  const Requirements found = parse_requirements(
      "/abs/p\nname[x] @ file:///abs/q#egg=q\nw-1-py3-none-any.whl --hash=sha256:0\n-e lib\n"
      "--extra-index-url https://example.invalid/whl\n-f wheels\n-i file:///index\nfoo==1\n",
      {});
  EXPECT_THAT(found.packages, ElementsAre("/abs/p", "/abs/q", "w-1-py3-none-any.whl", "lib"));
  EXPECT_THAT(found.stocks, ElementsAre("wheels"));
  EXPECT_THAT(found.indexes, ElementsAre("/index"));
  EXPECT_FALSE(found.is_moving);
}

TEST(Requirements, WhatChangesUnderItsNameIsMoving) {
  const auto is_moving = [](const std::string& line) {
    return parse_requirements(line, {}).is_moving;
  };
  for (const char* line : {"git+https://h/r", "p @ git+https://h/r@main", "-e git+file:///r#egg=p",
                           "https://h/r/archive/main.zip", "-r https://h/r.txt"})
    EXPECT_TRUE(is_moving(line)) << line;
  EXPECT_FALSE(is_moving("p @ git+https://h/r@" + std::string(40, 'a')));
  EXPECT_FALSE(is_moving("https://h/p-1.0-py3-none-any.whl"));
}

}  // namespace
}  // namespace smcluster
