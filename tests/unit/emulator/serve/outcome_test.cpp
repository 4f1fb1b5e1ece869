#include "emulator/serve/outcome.hpp"

#include "emulator/common/wrap_line.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster::api {
namespace {

TEST(Serving, TheCommandAnswersOnlyForWhatItSaw) {
  const auto status = [](int command, const JobEnd& job, const Checks& checks = {}) {
    return conclude_serving(command, {job}, checks).exit_status;
  };
  EXPECT_EQ(status(0, {.exit_status = 1}), 1);
  EXPECT_EQ(status(0, {.exit_status = 1, .was_seen = true}), 0);
  EXPECT_EQ(status(7, {.exit_status = 1}), 7);
  EXPECT_EQ(status(0, {.exit_status = 143}), 0);
  EXPECT_EQ(status(1, {.exit_status = 3, .was_seen = true}), 3);
  EXPECT_EQ(status(130, {.exit_status = 3}), 130);
  EXPECT_EQ(status(0, {.exit_status = 143, .was_seen = true}, {.expectation = true}), 1);
  EXPECT_EQ(status(0, {.exit_status = 1, .has_warnings = true, .was_seen = true}, {.strict = true}),
            1);
}

TEST(Serving, WrappedLinesKeepEveryWordAndFitWhereTheyCan) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const std::string line = random_text(random, {"a", "word", " ", "  "}, 30);
    const Words parts = wrap_line(line, 20);
    EXPECT_EQ(split(join(parts, " "), " "), split(line, " "));
    for (const auto& part : parts)
      EXPECT_TRUE(part.size() <= 20 || split(part, " ").size() <= 1) << part;
  }
}

}  // namespace
}  // namespace smcluster::api
