#include "emulator/supervise/log_pump.hpp"

#include "emulator/supervise/line_watch.hpp"
#include "tests/unit/emulator/supervise/fakes.hpp"
#include "tests/unit/plans.hpp"

namespace smcluster {
namespace {

class LogPumpTest : public testing::Test, public OutputFlow {
 protected:
  static RunPlan plan_in(const fs::path& out) {
    PlanInputs inputs;
    inputs.machine.out = out;
    inputs.job().metrics = {{"loss", "loss=(\\S+)"}, {"no group", "loss"}};
    inputs.inputs.secrets.add("12345678");
    inputs.options.faults = {"kill@log:epoch 2"};
    fs::create_directory(RunLayout{out}.logs());
    return inputs.plan();
  }

  void await_room() override { calls.emplace_back("await"); }
  void resume_output(size_t host) override { calls.push_back("resume " + std::to_string(host)); }

  Words calls;
  TemporaryFolder folder;
  RunPlan plan = plan_in(folder.path());
  FakeScreen screen;
  std::map<std::string, Metric> metrics;
  LineWatch lines{
      plan.cluster,
      {.on_metric = [this](const auto& name, const Metric& last) { metrics[name] = last; },
       .on_fault = [this](size_t) { calls.emplace_back("trigger"); }}};
  LogPump pump{plan, screen, *this, lines.observer()};
};

TEST_F(LogPumpTest, HostsLinesNeverMix) {
  pump.add(0, "one ");
  pump.add(1, "other\nunfinished");
  pump.add(0, "line\n");
  pump.finish(1);
  EXPECT_EQ(screen.logs, "algo-2|other\nalgo-1|one line\nalgo-2|unfinished\n");
  EXPECT_EQ(read_file(plan.out.log_of("algo-2")), "other\nunfinished");
}

TEST_F(LogPumpTest, AFullScreenHoldsBackThoseThatWriteUntilItHasRoom) {
  EXPECT_FALSE(pump.holds_back(0));
  screen.is_full = true;
  EXPECT_TRUE(pump.holds_back(0));
  EXPECT_TRUE(pump.holds_back(1));
  EXPECT_TRUE(pump.holds_back(1));
  pump.finish(0);
  pump.release();
  EXPECT_THAT(calls, ElementsAre("await", "resume 1"));
  EXPECT_FALSE(pump.is_holding());
}

TEST_F(LogPumpTest, MetricsAndTriggersReadWhatTheScreenMasks) {
  pump.add(0, "epoch 2 loss=12345678\nepoch 2 loss=nan\n");
  EXPECT_THAT(screen.logs, HasSubstr("loss=***"));
  ASSERT_EQ(metrics.size(), 1U);
  EXPECT_EQ(metrics["loss"].value, 12345678);
  EXPECT_THAT(calls, ElementsAre("trigger"));
}

TEST(HostLog, NoWayOfCuttingTheOutputChangesOrLeaksIt) {
  Secrets secrets;
  secrets.add_from(Environment{{"TOKEN", "s3cr3t"}});
  const TemporaryFolder folder;
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    const std::string text =
        random_text(random, {"s3cr3t", "s3", "\n", "\r", "\r\n", "a", std::string(65530, 'x')}, 12);
    const fs::path file = folder.path() / std::to_string(round);
    FakeScreen screen;
    HostLog log(file, "", secrets, screen, {});
    for (size_t at = 0, size = 0; at < text.size(); at += size) {
      size = 1 + random() % (text[at] == 'x' ? 20000 : 4);
      log.add(std::string_view(text).substr(at, size));
    }
    log.finish();
    ASSERT_TRUE(read_file(file) == replace_all(text, "s3cr3t", "***")) << round;
    ASSERT_FALSE(has_text(screen.logs, "s3cr3t")) << round;
  }
}

}  // namespace
}  // namespace smcluster
