#include "emulator/supervise/fault_driver.hpp"

#include "tests/unit/emulator/supervise/fakes.hpp"
#include "tests/unit/plans.hpp"

namespace smcluster {
namespace {

struct FakeNetwork : Network {
  int descriptor() const override { return -1; }
  void hosts_ready(const std::vector<pid_t>& /*inits*/) override {}
  void add_name(const HostSpec& /*host*/) override {}
  void set_connected(size_t host, bool connected) override { is_cut[host] = !connected; }
  uint64_t packets_of(size_t /*host*/) override { return packets; }

  std::map<size_t, bool> is_cut;
  uint64_t packets = 100;
};

class FaultDriverTest : public testing::Test {
 protected:
  /// Both hosts are running.
  void begin(const Words& faults) {
    PlanInputs inputs;
    inputs.options.faults = faults;
    cluster = inputs.plan().cluster;
    states.resize(faults.size());
    lifecycle.start(0);
    lifecycle.start(1);
    hosts.orders.clear();
    driver.schedule();
  }

  ClusterPlan cluster;
  std::vector<FaultState> states;
  FakeHostControl hosts;
  Lifecycle lifecycle{2, hosts};
  FakeNetwork network;
  FakeTimers timers;
  FakeScreen screen;
  FaultDriver driver{cluster,
                     states,
                     {.lifecycle = lifecycle,
                      .hosts = hosts,
                      .network = network,
                      .timers = timers,
                      .screen = screen}};
  std::vector<HostOutcome> outcomes{{.exit_code = 0}, {.exit_code = 0}};
};

TEST_F(FaultDriverTest, AKillComesAtItsTimeAndCountsIfTheHostDiedOfIt) {
  begin({"kill:algo-1@2s", "kill:algo-2@2s"});
  timers.advance(1999ms);
  EXPECT_THAT(hosts.orders, IsEmpty());
  timers.advance(1ms);
  EXPECT_THAT(hosts.orders, ElementsAre("kill 0", "kill 1"));
  outcomes[1].exit_code = 137;
  driver.judge(outcomes);
  EXPECT_THAT(states, ElementsAre(FaultState::applied, FaultState::fired));
}

TEST_F(FaultDriverTest, TimesCountThroughEarlierAttempts) {
  timers.time = 5s;
  begin({"spot@6s"});
  timers.advance(1s);
  EXPECT_EQ(lifecycle.ending(), Ending::interrupted);
  driver.judge(outcomes);
  EXPECT_THAT(states, ElementsAre(FaultState::fired));
}

TEST_F(FaultDriverTest, AFaultThatWaitsForALineHasNoTimerAndHappensOnce) {
  begin({"kill@log:epoch"});
  timers.advance(1h);
  EXPECT_THAT(screen.said, IsEmpty());
  driver.apply(0);
  driver.apply(0);
  EXPECT_THAT(screen.said, ElementsAre("fault kill@log:epoch"));
}

TEST_F(FaultDriverTest, NothingHappensToAnEndedHostOrAStoppingJob) {
  begin({"kill:algo-2@1s", "spot@2s"});
  lifecycle.on_exit(1, 0);
  timers.advance(1s);
  lifecycle.stop(Ending::stopped);
  timers.advance(1s);
  driver.judge(outcomes);
  EXPECT_THAT(states, ElementsAre(FaultState::waiting, FaultState::waiting));
}

TEST_F(FaultDriverTest, OverlappingCutsEndWithTheLastAndCountOnlyLostPackets) {
  begin({"cut=2s@1s", "cut=2s@2s"});
  timers.advance(3s);
  EXPECT_TRUE(network.is_cut[1]);
  ++network.packets;
  timers.advance(1s);
  EXPECT_FALSE(network.is_cut[1]);
  driver.judge(outcomes);
  EXPECT_THAT(states, ElementsAre(FaultState::applied, FaultState::fired));
}

TEST_F(FaultDriverTest, ALateNameCountsOnlyIfSomeoneMissedIt) {
  begin({"late-dns:algo-1=1s", "late-dns:algo-2=1s"});
  outcomes[0].name_was_missed = true;
  driver.judge(outcomes);
  EXPECT_THAT(states, ElementsAre(FaultState::fired, FaultState::applied));
}

}  // namespace
}  // namespace smcluster
