#include "emulator/job/sdk_rules.hpp"

#include "emulator/common/json.hpp"
#include "launcher/contract/names.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

Job job_on(const char* type, size_t hosts = 1, const Words& switches = {}) {
  Job job;
  job.groups = {{default_group, type, hosts}};
  job.set_hyperparameter(hp::program, "train.py");
  for (const auto& name : switches) job.set_hyperparameter(name, "true");
  return job;
}

Job grouped(Job job) {
  job.heterogeneous = true;
  job.groups.push_back({"data", "ml.c5.xlarge", 1});
  return job;
}

Json values(const std::string& distribution, const Job& job = job_on("ml.p4d.24xlarge"),
            Framework framework = Framework::pytorch) {
  return distribution_hyperparameters(parse_distribution(distribution), job, {framework, ""});
}

std::string distribution_refusal(const std::string& distribution,
                                 const Job& job = job_on("ml.p4d.24xlarge"),
                                 Framework framework = Framework::pytorch) {
  return refusal_of([&] { values(distribution, job, framework); });
}

TEST(Distribution, BecomesTheSdksHyperparameters) {
  EXPECT_EQ(values(R"({"mpi": {"enabled": true, "processes_per_host": 2}})"),
            (Json{{hp::mpi, true}, {hp::processes_per_host, 2}, {hp::mpi_options, ""}}));
  EXPECT_EQ(values(R"({"mpi": {}})")[hp::mpi], false);
  EXPECT_EQ(values("pytorchddp"), values("smdistributed"));
  EXPECT_EQ(values("torch_distributed", job_on("ml.c5.xlarge")),
            (Json{{hp::torch_distributed, true}, {hp::instance_type, "ml.c5.xlarge"}}));
  Job hugging_face = job_on("ml.p4d.24xlarge");
  hugging_face.image = "huggingface-pytorch-training:2.1";
  EXPECT_EQ(values("pytorchddp", hugging_face)[hp::pytorch_ddp], true);
}

TEST(Distribution, RefusesWhatTheSdkRefuses) {
  EXPECT_THAT(distribution_refusal("torch_distributed", job_on("local"), Framework::tensorflow),
              HasSubstr("needs --framework pytorch"));
  EXPECT_THAT(distribution_refusal("multi_worker_mirrored_strategy"),
              HasSubstr("needs --framework tensorflow"));
  EXPECT_THAT(
      distribution_refusal(
          R"({"multi_worker_mirrored_strategy": {"enabled": true}, "parameter_server": {}})",
          job_on("local"), Framework::tensorflow),
      HasSubstr("cannot be combined"));
  EXPECT_THAT(distribution_refusal(R"({"pytorchddp": {}, "smdistributed": {}})"),
              HasSubstr("cannot be combined"));
  EXPECT_THAT(
      distribution_refusal(R"({"smdistributed": {"dataparallel": {}, "modelparallel": {}}})"),
      HasSubstr("not both"));
  EXPECT_THAT(distribution_refusal("smdistributed", job_on("ml.p5.48xlarge")),
              HasSubstr("ml.p5.48xlarge"));
  EXPECT_THAT(distribution_refusal("mpi", job_on("ml.trn1.2xlarge")),
              HasSubstr("accepts torch_distributed"));
  EXPECT_THAT(distribution_refusal("pytorchxla"), HasSubstr("--training-compiler"));
}

TEST(Distribution, NamesExactlyOneOfSeveralGroups) {
  const Job job = grouped(job_on("ml.p4d.24xlarge"));
  EXPECT_EQ(values(R"({"mpi": {"enabled": true}, "instance_groups": ["data"]})",
                   job)[hp::distribution_groups],
            Json{"data"});
  EXPECT_THAT(distribution_refusal("mpi", job), HasSubstr("exactly one"));
  EXPECT_THAT(distribution_refusal(R"({"mpi": {"enabled": true}, "instance_groups": ["x"]})", job),
              HasSubstr("no instance group"));
  EXPECT_THAT(distribution_refusal(
                  R"({"parameter_server": {"enabled": true}, "instance_groups": ["data"]})", job),
              HasSubstr("must be mpi"));
  EXPECT_THAT(distribution_refusal(R"({"mpi": {"enabled": true}, "instance_groups": ["data"]})"),
              HasSubstr("has none"));
}

TEST(Distribution, ChecksModelParallelParameters) {
  const auto check = [](const char* text) {
    return refusal_of([&] { check_model_parallel(Json::parse(text)); });
  };
  EXPECT_THAT(
      check(
          R"({"partitions": 2, "auto_partition": false, "default_partition": 1, "ddp": true, "ddp_port": 0})"),
      IsEmpty());
  const std::map<std::string, std::string> reasons{
      {R"({"pipeline": "x"})", "pipeline must be one of"},
      {R"({"partitions": 0})", "partitions must be a whole number from 1"},
      {R"({"ddp": 1})", "ddp must be true or false"},
      {R"({"memory_weight": 2})", "between 0 and 1"},
      {R"({"auto_partition": false})", "needs default_partition"},
      {R"({"partitions": 2, "default_partition": 2})", "less than partitions"},
      {R"({"ddp_port": 1})", "need ddp to be true"},
      {R"({"ddp": true, "horovod": true})", "cannot both"}};
  for (const auto& [bad, reason] : reasons) {
    EXPECT_THAT(check(bad.c_str()), HasSubstr(reason));
  }
}

CompilerVerdict compile(const char* type, size_t hosts = 1, Words switches = {},
                        const FrameworkChoice& choice = {Framework::pytorch, "1.11"}) {
  switches.emplace_back(hp::compiler);
  return check_training_compiler(job_on(type, hosts, switches), choice);
}

constexpr const char* efa_type = "ml.p4d.24xlarge";

TEST(TrainingCompiler, InstanceClasses) {
  for (const char* type : {"ml.p3.2xlarge", "ml.p3dn.24xlarge", "ml.g4dn.xlarge",
                           "ml.p4de.24xlarge", "ml.g5.xlarge", "local_gpu"}) {
    EXPECT_THAT(compile(type).refusals, IsEmpty()) << type;
  }
  for (const char* type :
       {"ml.p2.xlarge", "ml.p5.48xlarge", "ml.g6.xlarge", "ml.c5.xlarge", "local"}) {
    EXPECT_THAT(compile(type).refusals, ElementsAre(HasSubstr("is not supported"))) << type;
  }
}

TEST(TrainingCompiler, NoInstanceGroups) {
  const Job job = job_on(efa_type, 1, {hp::compiler});
  EXPECT_THAT(check_training_compiler(job, {}).refusals, IsEmpty());
  EXPECT_THAT(check_training_compiler(grouped(job), {}).refusals,
              ElementsAre(HasSubstr("instance groups")));
}

TEST(TrainingCompiler, NoSmdistributed) {
  EXPECT_THAT(compile(efa_type, 2, {hp::dataparallel}, {Framework::pytorch, "1.10"}).refusals,
              ElementsAre(HasSubstr("smdistributed")));
  EXPECT_THAT(compile(efa_type, 2, {hp::mpi}, {Framework::pytorch, "1.10"}).refusals, IsEmpty());
}

TEST(TrainingCompiler, XlaNeedsTheCompilerAndPyTorch111) {
  EXPECT_THAT(compile(efa_type, 2, {hp::xla}).refusals, IsEmpty());
  EXPECT_THAT(compile(efa_type, 2, {hp::xla}, {Framework::pytorch, "1.9"}).refusals,
              ElementsAre(HasSubstr("1.11")));
  EXPECT_THAT(compile(efa_type, 2, {hp::xla}, {Framework::tensorflow, "2.9"}).refusals,
              ElementsAre(HasSubstr("1.11")));
  EXPECT_THAT(check_training_compiler(job_on(efa_type, 2, {hp::xla}), {}).refusals,
              ElementsAre(HasSubstr("--training-compiler")));
}

TEST(TrainingCompiler, XlaIsTheOnlyDistributionFromPyTorch111) {
  EXPECT_THAT(compile(efa_type, 2, {hp::mpi}).refusals,
              ElementsAre(HasSubstr("only distribution")));
  EXPECT_THAT(compile(efa_type, 2, {hp::mpi, hp::xla}).refusals, IsEmpty());  // As in the SDK.
}

TEST(TrainingCompiler, TensorFlowFrom29) {
  EXPECT_THAT(compile(efa_type, 1, {}, {Framework::tensorflow, "2.8"}).refusals,
              ElementsAre(HasSubstr("2.9")));
  EXPECT_THAT(compile(efa_type, 1, {}, {Framework::tensorflow, "2.10"}).refusals, IsEmpty());
}

TEST(TrainingCompiler, Warnings) {
  EXPECT_THAT(compile("ml.g5.12xlarge", 2, {hp::xla}).warnings, ElementsAre(HasSubstr("EFA")));
  EXPECT_THAT(compile("ml.g5.48xlarge", 2, {hp::xla}).warnings, IsEmpty());
  EXPECT_THAT(compile(efa_type, 2).warnings, ElementsAre(HasSubstr("no distribution")));
  EXPECT_THAT(compile(efa_type, 2, {}, {Framework::pytorch, "1.10"}).warnings, IsEmpty());
  EXPECT_THAT(compile(efa_type, 1, {hp::compiler_debug}).warnings, ElementsAre(HasSubstr("debug")));
  Job job = job_on(efa_type, 1, {hp::compiler});
  EXPECT_THAT(check_training_compiler(job, {}).warnings, IsEmpty());
  job.profiled = true;
  EXPECT_THAT(check_training_compiler(job, {}).warnings, ElementsAre(HasSubstr("Profiler")));
}

}  // namespace
}  // namespace smcluster
