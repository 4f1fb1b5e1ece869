#include "emulator/plan/cluster_plan.hpp"

#include "emulator/plan/inherited_environment.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

ClusterPlan plan(const RunOptions& options) {
  Job job;
  job.groups = {{"data", "local", 2}, {"train", "ml.p4d.24xlarge", 10}};
  return plan_cluster(job, Framework::pytorch, options, {.cpus = 6});
}

TEST(ClusterPlan, HostsStayNumericWhileGroupsAreReordered) {
  const PyValue config = decode_hyperparameter(
      plan({.host_order = "12,2,1,3,4,5,6,7,8,9,10,11"}).config_files(11).resources);
  EXPECT_EQ(py_str(config.get("hosts").list().at(9)), "algo-10");
  EXPECT_EQ(py_str(config.get("instance_groups").list().at(0).get("hosts")),
            "['algo-2', 'algo-1']");
  EXPECT_EQ(py_str(config.get("instance_groups").list().at(1).get("hosts").list().at(0)),
            "algo-12");
  EXPECT_EQ(py_str(config.get("current_group_name")), "train");
}

TEST(ClusterPlan, ASeedRepeatsItsOrderAndDelays) {
  const ClusterPlan first = plan({.seed = 5});
  const ClusterPlan again = plan({.seed = 5});
  EXPECT_EQ(first.groups[1].hosts, again.groups[1].hosts);
  EXPECT_NE(first.groups[1].hosts, plan({}).groups[1].hosts);
  EXPECT_EQ(first.hosts[3].dns_delay, again.hosts[3].dns_delay);
  EXPECT_NE(first.hosts[3].start_delay, first.hosts[4].start_delay);
}

TEST(ClusterPlan, HardwareFollowsTheTypeUnlessScaledDown) {
  EXPECT_EQ(plan({}).groups[0].hardware.cpus, 6);
  EXPECT_EQ(plan({}).groups[1].hardware.gpus, 8);
  EXPECT_EQ(plan({.processes_per_host = 2}).groups[1].hardware.gpus, 2);
}

TEST(InheritedEnvironment, OnlyTheLoopbackIsRenamed) {
  EXPECT_EQ(url_from_hosts("http://u:p@localhost:3128/"),
            "http://u:p@host.smcluster.internal:3128/");
  EXPECT_EQ(url_from_hosts("127.0.0.1:1"), "host.smcluster.internal:1");
  EXPECT_EQ(url_from_hosts("http://localhost.example:1"), "http://localhost.example:1");
}

}  // namespace
}  // namespace smcluster
