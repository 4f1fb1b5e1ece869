#include "emulator/job/request.hpp"

#include "emulator/job/job.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

std::string refusal(Json request) {
  return refusal_of([&] {
    require_valid(request, "job.json");
    read_job(request);
  });
}

Json with_channels(const Json& first, const Json& second = nullptr) {
  Json channels = Json::array();
  for (const Json& changes : {first, second}) {
    if (changes.is_null()) continue;
    channels.push_back(Json::parse(
        R"({"ChannelName": "a", "DataSource": {"S3DataSource": {"S3Uri": "s3://b/k"}}})"));
    channels.back().merge_patch(changes);
  }
  return {{"InputDataConfig", channels}};
}

TEST(Request, LimitsCountCharactersAndAreInclusive) {
  std::string value;
  for (int i = 0; i < 2500; ++i) value += "é";
  EXPECT_THAT(refusal({{"HyperParameters", {{"k", value}}}}), IsEmpty());
  EXPECT_THAT(refusal({{"HyperParameters", {{"k", value + "x"}}}}),
              HasSubstr("less than or equal to 2500"));
}

TEST(Request, AMessageNeverRepeatsAValueThatMayBeSecret) {
  EXPECT_THAT(refusal({{"Environment", {{"HF_TOKEN", std::string(513, 'z')}}}}),
              testing::AllOf(HasSubstr("HF_TOKEN"), Not(HasSubstr("zzz"))));
  EXPECT_THAT(refusal_of([] { parse_json("{\"HF_TOKEN\": \"hunter2\n\"}", "job.json"); }),
              Not(HasSubstr("hunter2")));
}

TEST(Request, TheModelsRulesReachEveryField) {
  EXPECT_THAT(refusal({{"StoppingCondition", {{"MaxPendingTimeInSeconds", 1800}}}}), IsEmpty());
  EXPECT_THAT(refusal({{"ProfilerConfig", {{"DisableProfler", true}}}}),
              HasSubstr("did you mean DisableProfiler?"));
  const auto with_tag = [](const char* value) {
    return refusal({{"Tags", Json::array({{{"Key", "team"}, {"Value", value}}})}});
  };
  EXPECT_THAT(with_tag("Forschung ü/1"), IsEmpty());
  EXPECT_THAT(with_tag("R&D"), HasSubstr("Tags[0].Value"));
}

TEST(Request, OnlyTheServiceNeedsARoleAndABucket) {
  const auto fields_refused = [](RequestRules rules) {
    Json request = {{"OutputDataConfig", {{"S3OutputPath", "./out"}}}};
    Words fields;
    for (const auto& violation : check_request(request, rules)) fields.push_back(violation.field);
    return fields;
  };
  EXPECT_THAT(fields_refused(RequestRules::local), IsEmpty());
  EXPECT_THAT(fields_refused(RequestRules::service),
              ElementsAre("TrainingJobName", "AlgorithmSpecification", "RoleArn",
                          "OutputDataConfig.S3OutputPath", "ResourceConfig"));
}

TEST(Request, ContradictionsAreRefused) {
  EXPECT_THAT(refusal(with_channels(Json::object(), Json::object())), HasSubstr("twice"));
  EXPECT_THAT(refusal(with_channels({{"RecordWrapperType", "RecordIO"}})), HasSubstr("Pipe"));
  EXPECT_THAT(
      refusal({{"StoppingCondition", {{"MaxRuntimeInSeconds", 9}, {"MaxWaitTimeInSeconds", 8}}}}),
      HasSubstr("at least"));
  EXPECT_THAT(refusal({{"CheckpointConfig", {{"S3Uri", "s3://b"}, {"LocalPath", "/opt/ml/"}}}}),
              HasSubstr("folder of its own"));
}

TEST(Request, RandomDamageIsRefusedOrReadButNeverCrashes) {
  Json whole = with_channels({{"ShuffleConfig", {{"Seed", 1}}}});
  whole.merge_patch(Json::parse(
      R"({"ResourceConfig": {"InstanceGroups": [{"InstanceGroupName": "g", "InstanceType": "t", "InstanceCount": 1}]},
      "AlgorithmSpecification": {"ContainerEntrypoint": ["x"], "MetricDefinitions": [{"Name": "n", "Regex": "r"}]},
      "EnableNetworkIsolation": true, "HyperParameters": {"a": "b"}, "CheckpointConfig": {"S3Uri": "s3://b"}})"));
  ASSERT_THAT(refusal(whole), IsEmpty());
  const Json leaves = whole.flatten();
  const Json damages = Json::parse(R"([null, -1, 1.5, "", "x", true, [], [null], {}, {"a": 1}])");
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    Json::json_pointer place(
        std::next(leaves.begin(), static_cast<ptrdiff_t>(random() % leaves.size())).key());
    while (random() % 3 == 0 && !place.empty()) place.pop_back();
    Json request = whole;
    request[place] = damages[random() % damages.size()];
    refused += refusal(request).empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 400);
}

}  // namespace
}  // namespace smcluster
