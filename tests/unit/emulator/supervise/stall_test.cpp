#include "emulator/supervise/stall.hpp"

#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

TEST(Stall, TheCauseSurvivesAmongManyWaitingHosts) {
  std::vector<HostActivity> hosts;
  for (int i = 1; i <= 50; ++i)
    hosts.push_back(
        {.name = "algo-" + std::to_string(i), .started = true, .last_contact = Endpoint{49, 7777}});
  hosts.back().exit_code = 0;
  hosts.back().ended_after = Duration(1200);
  const std::string text = explain_stall(hosts);
  EXPECT_THAT(text, HasSubstr("algo-1 keeps trying algo-50:7777, where nothing listens; "));
  EXPECT_THAT(text, HasSubstr("algo-50 exited 0 at 1.2 s; and 45 more hosts"));
}

TEST(Stall, NamesAndLateStarts) {
  EXPECT_EQ(explain_stall(
                {{.name = "algo-1"}, {.name = "algo-2", .started = true, .unresolved_peer = 0}}),
            "algo-2 waits for the name algo-1 to resolve; algo-1 has not started yet");
}

}  // namespace
}  // namespace smcluster
