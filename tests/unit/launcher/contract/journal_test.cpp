#include "launcher/contract/journal.hpp"

#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

TEST(Journal, EveryCutLeavesExactlyTheWholeEvents) {
  std::mt19937 random(1);
  const auto word = [&] { return random_text(random, {"a", "3", "\n", "="}, 4); };
  for (int round = 0; round < 50; ++round) {
    const Event first{word(), {word()}, {word(), word()}, {}};
    const std::string bytes = encode(first) + encode({word(), {}, {word()}, {word()}});
    for (size_t size = 0; size <= bytes.size(); ++size) {
      const auto events = decode_journal(std::string_view(bytes).substr(0, size));
      ASSERT_EQ(events.size(), size == bytes.size() ? 2U : size >= encode(first).size() ? 1U : 0U);
    }
    EXPECT_EQ(decode_journal(bytes)[0].argv, first.argv);
  }
}

}  // namespace
}  // namespace smcluster
