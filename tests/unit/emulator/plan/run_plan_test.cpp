#include "tests/unit/helpers.hpp"
#include "tests/unit/plans.hpp"

namespace smcluster {
namespace {

class RunPlanTest : public testing::Test, public PlanInputs {
 protected:
  Words needed() const {
    Words names;
    for (const auto& need : plan().needs) names.push_back(need.name);
    return names;
  }
};

TEST_F(RunPlanTest, EachHostHasItsOwnFilesAndVariables) {
  job().environment = {{"PATH", "/job/bin"}};
  const RunPlan planned = plan();
  const HostSpec& host = planned.hosts.at(1);
  EXPECT_EQ(address_text(host.address), "10.0.0.2");
  EXPECT_EQ(host.paths.to_machine("/opt/ml//model"), "/out/hosts/algo-2/model");
  EXPECT_EQ(py_str(decode_hyperparameter(host.resource_config.text()).get("current_host")),
            "algo-2");
  const Environment variables = host.variables.whole();
  EXPECT_EQ(value_of(variables, "PATH"), "/s/hosts/algo-2/python/bin:/job/bin");
  EXPECT_EQ(value_of(variables, "OMP_NUM_THREADS"), "4");
  EXPECT_EQ(host.variables.common, planned.hosts[0].variables.common);
}

TEST_F(RunPlanTest, WhatTheIsolationLacksIsLeftToThePreloadLibrary) {
  add_channel({.name = "fast", .mode = "FastFile", .read_only = true}, 1);
  options.faults = {"cut"};
  EXPECT_THAT(plan().guest.redirects, IsEmpty());
  EXPECT_THAT(plan().guest.read_only, IsEmpty());
  machine.isolation = {.name = "library"};
  EXPECT_THAT(refusal_of([&] { plan(); }), HasSubstr("library isolation cannot"));
  options.faults.clear();
  EXPECT_EQ(plan().guest.redirects.at(0).from, "/opt/ml");
  EXPECT_THAT(plan().guest.read_only, ElementsAre("/opt/ml/input/data/fast"));
  EXPECT_EQ(value_of(plan().hosts[0].variables.own, "TMPDIR"), "/s/hosts/algo-1/tmp");
}

TEST_F(RunPlanTest, ADryRunNeedsDeliversAndSyncsNothing) {
  job().set_hyperparameter(hp::mpi, "true");
  job().checkpoint_uri = "s3://b/saved";
  add_channel({.name = "train", .mode = "File"}, 1);
  EXPECT_THAT(needed(), ElementsAre("python3", "mpirun", "sshd", "ssh", "ssh-keygen", "mpi4py"));
  EXPECT_EQ(plan().checkpoint_store, "/out/checkpoints");
  options.dry_run = true;
  EXPECT_THAT(needed(), IsEmpty());
  EXPECT_EQ(plan().checkpoint_store, "");
  EXPECT_FALSE(plan().hosts[0].channels.at(0).is_delivered);
  EXPECT_THAT(plan().hosts[0].command, ElementsAre("/helpers/smcluster-launcher"));
  job().command = {"./run.sh"};
  EXPECT_THAT(plan().hosts[0].command, IsEmpty());
}

TEST_F(RunPlanTest, TheRanksPythonInstalls) {
  inputs.source.files.push_back({.key = "requirements.txt"});
  machine.python_of_torchrun = "/other/bin/python";
  EXPECT_EQ(plan().installation.value().python, "/env/bin/python3");
  job().set_hyperparameter(hp::torch_distributed, "true");
  EXPECT_EQ(plan().installation.value().python, "/other/bin/python");
}

TEST_F(RunPlanTest, HelpersWithASpaceAreReachedThroughLinks) {
  machine.helpers = "/my tools";
  EXPECT_EQ(plan().guest.library, "/s/libsmcluster-preload.so");
  EXPECT_EQ(plan().scratch_contents.links.at(0).target, "/my tools/libsmcluster-preload.so");
}

}  // namespace
}  // namespace smcluster
