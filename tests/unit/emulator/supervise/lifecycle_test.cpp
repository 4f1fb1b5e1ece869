#include "emulator/supervise/lifecycle.hpp"

#include "tests/unit/emulator/supervise/fakes.hpp"

namespace smcluster {
namespace {

class LifecycleTest : public testing::Test {
 protected:
  LifecycleTest() {
    lifecycle.start(0);
    lifecycle.start(1);
    orders.clear();
  }

  FakeHostControl hosts;
  Words& orders = hosts.orders;
  Lifecycle lifecycle{3, hosts};
};

TEST_F(LifecycleTest, TheJobWaitsForEveryHost) {
  lifecycle.on_exit(0, 0);
  lifecycle.on_exit(1, 0);
  EXPECT_FALSE(lifecycle.is_over());
  lifecycle.start(2);
  lifecycle.on_exit(2, 0);
  EXPECT_TRUE(lifecycle.is_over());
  EXPECT_EQ(lifecycle.ending(), Ending::completed);
  EXPECT_THAT(orders, ElementsAre("start 2"));
}

TEST_F(LifecycleTest, TheFirstFailureStopsTheRestAndIsTheCause) {
  lifecycle.on_exit(1, 3);
  lifecycle.start(2);
  lifecycle.kill_all();
  lifecycle.on_exit(0, 137);
  EXPECT_THAT(orders, ElementsAre("terminate 0", "kill 2", "grace", "kill 0"));
  EXPECT_EQ(lifecycle.failed_host(), 1U);
}

TEST_F(LifecycleTest, AHostThatDiesOfAStopIsNoFailure) {
  lifecycle.stop(Ending::timed_out);
  lifecycle.on_exit(0, 143);
  lifecycle.stop(Ending::stopped);
  EXPECT_EQ(lifecycle.ending(), Ending::timed_out);
  EXPECT_EQ(lifecycle.failed_host(), std::nullopt);
}

TEST_F(LifecycleTest, AStopDuringAnInterruptionCancelsTheRestart) {
  lifecycle.stop(Ending::interrupted);
  lifecycle.stop(Ending::stopped);
  EXPECT_EQ(lifecycle.ending(), Ending::stopped);
}

}  // namespace
}  // namespace smcluster
