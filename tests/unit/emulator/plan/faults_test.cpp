#include "emulator/plan/faults.hpp"

#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

Fault parse(const std::string& text) {
  return parse_fault(text, {"algo-1", "algo-2", "algo-3"});
}

TEST(Faults, RandomCutsReadBack) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const size_t host = random() % 3;
    const auto milliseconds = random() % 100000;
    const std::string regex = "x" + random_text(random, {"@", ":", "=", " ", "a+"}, 5);
    const Fault fault = parse("cut:algo-" + std::to_string(host + 1) + "=" +
                              std::to_string(milliseconds) + "ms@log:" + regex);
    EXPECT_EQ(fault.host, host);
    EXPECT_EQ(fault.duration, Duration(milliseconds));
    EXPECT_EQ(fault.log_regex, regex);
  }
}

TEST(Faults, Defaults) {
  EXPECT_EQ(parse("kill@1.5").host, 2U);
  EXPECT_EQ(parse("kill@1.5").time, Duration(1500));
  EXPECT_EQ(parse("spot@2m").time, Duration(120'000));
}

TEST(Faults, MistakesAreExplained) {
  for (const auto& [text, advice] :
       std::vector<std::pair<const char*, const char*>>{{"kil", "did you mean kill?"},
                                                        {"kill:algo-9", "algo-1 to algo-3"},
                                                        {"late-dns", "=2s"},
                                                        {"kill=2s", "no duration"},
                                                        {"spot:algo-1", "name none"},
                                                        {"kill@soon", "no duration"},
                                                        {"kill@log:(", "regular expression"},
                                                        {"", "KIND"}}) {
    EXPECT_THAT(refusal_of([spec = text] { parse(spec); }), HasSubstr(advice)) << text;
  }
}

}  // namespace
}  // namespace smcluster
