#include "launcher/plan/launch_plan.hpp"

#include "launcher/contract/names.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

HostFacts host(PyDict hyperparameters, const char* module = pytorch_module,
               const char* program = "train.py") {
  hyperparameters.push_back({hp::program, program});
  const char* resources =
      R"({"current_host": "algo-1", "hosts": ["algo-1", "algo-2"], "current_group_name": "g",
                              "instance_groups": [{"instance_group_name": "g", "hosts": ["algo-2", "algo-1"]}]})";
  return {{py_dumps(hyperparameters), "{}", resources},
          {{variable::training_module, module}},
          {4, 2, 0}};
}

TEST(LaunchPlan, RanksFollowTheGroupsOrder) {
  const LaunchPlan plan = plan_launch(host({{hp::torch_distributed, "true"}}), {});
  EXPECT_EQ(join(plan.argv, " "),
            "torchrun --nnodes 2 --nproc_per_node 2 --master_addr algo-2 --master_port 7777 "
            "--node_rank 1 train.py");
  EXPECT_EQ(plan_launch(host({{hp::mpi, "true"}}), {}).runner, RunnerKind::mpi_worker);
}

TEST(LaunchPlan, OnlyAShellDropsVariables) {
  EXPECT_FALSE(runner_environment(plan_launch(host({{"a-b", "1"}}), {})).contains("SM_HP_A-B"));
  EXPECT_TRUE(runner_environment(plan_launch(host({{"a-b", "1"}}, ""), {})).contains("SM_HP_A-B"));
}

TEST(LaunchPlan, ARefusalNamesTheHyperparameter) {
  const auto refusal = [](const char* value, const char* program) {
    return refusal_of([&] {
      plan_launch(host({{"a", "1"}, {"bad", value}, {"z", "1"}}, pytorch_module, program), {});
    });
  };
  EXPECT_THAT(refusal("it's", "train.py"),
              HasSubstr("hyperparameter bad holds a ' that is never closed"));
  EXPECT_THAT(refusal("$(x)", "train.sh"), HasSubstr("hyperparameter bad holds $("));
  EXPECT_THAT(refusal("x;y", "train.sh"), IsEmpty());
}

TEST(LaunchPlan, AVariableCannotSmuggleACommandIntoTheInnerShell) {
  HostFacts facts = host({{"a", "$PAYLOAD"}}, pytorch_module, "train.sh");
  facts.environment["PAYLOAD"] = "'; touch f; '";
  EXPECT_THAT(refusal_of([&] { plan_launch(facts, {}); }),
              HasSubstr("hyperparameter a holds an unquoted ;"));
}

TEST(LaunchPlan, PythonsOwnPathIsNeverSplit) {
  HostFacts facts = host({});
  facts.python = "/my env (2)/python";
  EXPECT_THAT(plan_launch(facts, {}).argv, ElementsAre(facts.python, "train.py"));
}

TEST(LaunchPlan, RequirementsAreNotInstalledForACommand) {
  for (const char* program : {"train.py", "train.sh"}) {
    HostFacts facts = host({}, pytorch_module, program);
    facts.has_requirements = true;
    EXPECT_EQ(plan_launch(facts, {}).install.empty(), program == std::string("train.sh"));
  }
}

TEST(LaunchPlan, StudioIsReadInAnyCase) {
  HostFacts facts = host({});
  EXPECT_FALSE(plan_launch(facts, {}).bypass_dns);
  facts.environment[variable::studio] = "tRUE";
  EXPECT_TRUE(plan_launch(facts, {}).bypass_dns);
}

}  // namespace
}  // namespace smcluster
