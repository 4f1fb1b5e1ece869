#include "emulator/record/run_event.hpp"

#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

TEST(RunEvent, AnyTextIsOneLineAndComesBack) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const RunEvent sent{.kind = static_cast<RunEvent::Kind>(round % 5),
                        .text = random_text(random, {"\n", "\"", "\\", "é", "}", "algo-1 | "}, 8),
                        .status = "Training",
                        .time = Time(Duration(random()))};
    const std::string line = encode_run_event(sent);
    ASSERT_EQ(line.find('\n'), line.size() - 1);
    const RunEvent read = decode_run_event(line);
    ASSERT_EQ(std::tie(read.kind, read.text, read.status, read.time),
              std::tie(sent.kind, sent.text, sent.status, sent.time));
  }
}

TEST(RunEvent, OtherLinesAreTheMachinesFault) {
  for (const char* line : {"", "text", "[]", R"({"event":"other"})", R"({"event":"notice"})"}) {
    EXPECT_THAT([&] { decode_run_event(line); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr("no event")));
  }
}

}  // namespace
}  // namespace smcluster
