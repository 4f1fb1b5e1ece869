#include "emulator/job/request_shape.hpp"

namespace smcluster {
namespace {

Shape text(const char* name, int64_t least, int64_t most, const char* pattern = "",
           const char* advice = "") {
  return {name, Shape::text, least, most, pattern, advice};
}
Shape choice(const char* name, Words choices) {
  return {.name = name, .type = Shape::text, .choices = std::move(choices)};
}
Shape integer(const char* name, int64_t least, int64_t most = INT32_MAX) {
  return {name, Shape::integer, least, most};
}
Shape boolean(const char* name) {
  return {name, Shape::boolean};
}
Shape structure(const char* name, std::vector<Shape> fields, const Words& ignored = {}) {
  for (const auto& other : ignored) fields.push_back({other});
  return {.name = name, .type = Shape::structure, .parts = std::move(fields)};
}
Shape list(const char* name, int64_t least, int64_t most, const Shape& item) {
  return {.name = name, .type = Shape::list, .least = least, .most = most, .parts = {item}};
}
Shape map(const char* name, const Shape& key, const Shape& value) {
  return {.name = name, .type = Shape::map, .most = 100, .parts = {key, value}};
}
Shape required(Shape shape) {
  shape.required = true;
  return shape;
}

Shape input_mode(const char* name) {
  return choice(name, {"File", "FastFile", "Pipe"});
}

Shape algorithm() {
  const Shape metric =
      structure("", {required(text("Name", 1, 255)), required(text("Regex", 1, 500))});
  return structure("AlgorithmSpecification",
                   {text("TrainingImage", 0, 255), text("AlgorithmName", 1, 170),
                    input_mode("TrainingInputMode"), list("MetricDefinitions", 0, 40, metric),
                    list("ContainerEntrypoint", 1, 100, text("", 0, 256)),
                    list("ContainerArguments", 1, 100, text("", 0, 256))},
                   {"EnableSageMakerMetricsTimeSeries", "TrainingImageConfig"});
}

Shape channel() {
  const Shape s3 = structure(
      "S3DataSource",
      {choice("S3DataType", {"S3Prefix", "ManifestFile", "AugmentedManifestFile", "Converse"}),
       required(text("S3Uri", 1, 1024)),
       choice("S3DataDistributionType", {"FullyReplicated", "ShardedByS3Key"}),
       list("AttributeNames", 0, 16, text("", 1, 256)),
       list("InstanceGroupNames", 0, 5, text("", 1, 64))},
      {"ModelAccessConfig", "HubAccessConfig"});
  const Shape file_system = structure(
      "FileSystemDataSource",
      {required(text("FileSystemId", 11, 21, "fs-[0-9a-f]{8,}", "write it like fs-0123abcd")),
       required(choice("FileSystemAccessMode", {"ro", "rw"})),
       required(choice("FileSystemType", {"EFS", "FSxLustre"})),
       required(text("DirectoryPath", 0, 4096))});
  return structure("",
                   {required(text("ChannelName", 1, 64, R"([A-Za-z0-9\.\-_]+)",
                                  "use letters, digits, ., - and _")),
                    required(structure("DataSource", {s3, file_system}, {"DatasetSource"})),
                    text("ContentType", 0, 256), choice("CompressionType", {"None", "Gzip"}),
                    choice("RecordWrapperType", {"None", "RecordIO"}), input_mode("InputMode"),
                    structure("ShuffleConfig", {required(integer("Seed", INT64_MIN, INT64_MAX))})});
}

Shape resources() {
  const Shape group =
      structure("", {required(text("InstanceGroupName", 1, 64)),
                     required(text("InstanceType", 1, 64)), required(integer("InstanceCount", 0))});
  return structure(
      "ResourceConfig",
      {text("InstanceType", 1, 64), integer("InstanceCount", 0), integer("VolumeSizeInGB", 0),
       integer("KeepAlivePeriodInSeconds", 0, 21600), list("InstanceGroups", 0, 5, group),
       text("SelectedInstanceType", 1, 64), integer("SelectedInstanceCount", 0)},
      {"VolumeKmsKeyId", "TrainingPlanArn", "InstancePlacementConfig", "InstancePreferences"});
}

}  // namespace

const Shape& request_shape() {
  static const Shape shape = structure(
      "",
      {text("TrainingJobName", 1, 63, "[a-zA-Z0-9](-*[a-zA-Z0-9]){0,62}",
            "use letters and digits, with hyphens between them"),
       text("RoleArn", 20, 2048, R"(arn:aws[a-z\-]*:iam::\d{12}:role/?[a-zA-Z_0-9+=,.@\-_/]+)",
            "write it like arn:aws:iam::123456789012:role/Name; a local run needs none"),
       map("HyperParameters", text("", 0, 256), text("", 0, 2500)),
       map("Environment",
           text("", 1, 512, "[a-zA-Z_][a-zA-Z0-9_]*",
                "use letters, digits and _, and no digit first"),
           text("", 0, 512)),
       algorithm(), list("InputDataConfig", 1, 20, channel()), resources(),
       structure("OutputDataConfig",
                 {text("S3OutputPath", 0, 1024), choice("CompressionType", {"GZIP", "NONE"})},
                 {"KmsKeyId"}),
       structure("StoppingCondition",
                 {integer("MaxRuntimeInSeconds", 1, 2419200), integer("MaxWaitTimeInSeconds", 1),
                  integer("MaxPendingTimeInSeconds", 7200, 2419200)}),
       structure("CheckpointConfig",
                 {required(text("S3Uri", 1, 1024)), text("LocalPath", 0, 4096)}),
       structure("TensorBoardOutputConfig",
                 {text("LocalPath", 0, 4096), text("S3OutputPath", 0, 1024)}),
       structure("RetryStrategy", {required(integer("MaximumRetryAttempts", 1, 30))}),
       structure("VpcConfig", {required(list("SecurityGroupIds", 1, 5, text("", 0, 32))),
                               required(list("Subnets", 1, 16, text("", 0, 32)))}),
       list("Tags", 0, 50,
            structure("", {required(text("Key", 1, 128)), required(text("Value", 0, 256))})),
       boolean("EnableNetworkIsolation"), boolean("EnableManagedSpotTraining"),
       boolean("EnableInterContainerTrafficEncryption")},
      {"DebugHookConfig", "DebugRuleConfigurations", "ExperimentConfig", "ProfilerConfig",
       "ProfilerRuleConfigurations", "RemoteDebugConfig", "InfraCheckConfig",
       "SessionChainingConfig", "ServerlessJobConfig", "MlflowConfig", "ModelPackageConfig",
       "DetailedObservabilityConfig"});
  return shape;
}

}  // namespace smcluster
