#include "emulator/serve/job_description.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include "launcher/support/text.hpp"

namespace smcluster::api {
namespace {

double seconds_of(Time time) {
  return in_seconds(std::chrono::duration_cast<Duration>(time.time_since_epoch()));
}

void set_training_time(Json& description, double start, double end) {
  description["TrainingStartTime"] = start;
  description["TrainingEndTime"] = description["LastModifiedTime"] = end;
  description["TrainingTimeInSeconds"] = description["BillableTimeInSeconds"] =
      std::max(1L, std::lround(end - start));
}

void add_missing(Json& object, const Json& defaults) {
  for (const auto& item : defaults.items()) {
    if (!object.contains(item.key())) object[item.key()] = item.value();
  }
}

}  // namespace

Json with_service_defaults(Json request) {
  add_missing(request, {{"EnableNetworkIsolation", false},
                        {"EnableInterContainerTrafficEncryption", false},
                        {"EnableManagedSpotTraining", false}});
  add_missing(request["AlgorithmSpecification"], {{"EnableSageMakerMetricsTimeSeries", false}});
  add_missing(request["OutputDataConfig"], {{"KmsKeyId", ""}, {"CompressionType", "GZIP"}});
  add_missing(request["StoppingCondition"], {{"MaxRuntimeInSeconds", 86400}});
  if (!request.contains("InputDataConfig")) return request;
  for (Json& channel : request["InputDataConfig"]) {
    add_missing(channel, {{"CompressionType", "None"}, {"RecordWrapperType", "None"}});
    Json& source = channel["DataSource"];
    if (source.contains("S3DataSource"))
      add_missing(source["S3DataSource"], {{"S3DataDistributionType", "FullyReplicated"}});
  }
  return request;
}

bool has_ended(const Json& description) {
  return !is_one_of(text_member(description, "TrainingJobStatus"), {"InProgress", "Stopping"});
}

Json describe_new_job(const Json& request, const std::string& arn) {
  const Json& output = request["OutputDataConfig"];
  const double now = in_seconds(Clock::now().time_since_epoch());
  Json description = request;
  description["TrainingJobArn"] = arn;
  description["CreationTime"] = description["LastModifiedTime"] = now;
  description["ModelArtifacts"]["S3ModelArtifacts"] =
      fmt::format("{}/{}/output/{}", trim(text_member(output, "S3OutputPath"), "/"),
                  text_member(request, "TrainingJobName"),
                  text_member(output, "CompressionType") == "NONE" ? "model" : "model.tar.gz");
  enter_status(description, "InProgress", "Starting", "Starting the training job");
  return description;
}

void enter_status(Json& description, const char* status, const std::string& secondary,
                  const std::string& message) {
  const Json time = description["LastModifiedTime"];
  description["TrainingJobStatus"] = status;
  description["SecondaryStatus"] = secondary;
  Json& transitions = description["SecondaryStatusTransitions"];
  if (!transitions.empty() && transitions.back()["Status"] == secondary) return;
  if (!transitions.empty()) transitions.back()["EndTime"] = time;
  transitions.push_back({{"Status", secondary}, {"StartTime", time}, {"StatusMessage", message}});
}

void conclude_job(Json& description, const char* status, const std::string& failure_reason) {
  enter_status(description, status, status, "Training job " + ascii_lower(status));
  if (!failure_reason.empty()) description["FailureReason"] = failure_reason.substr(0, 1024);
  if (!description.contains("TrainingEndTime"))
    set_training_time(description, description["CreationTime"], description["LastModifiedTime"]);
}

void add_transition(Json& description, const RunEvent& event) {
  description["LastModifiedTime"] =
      std::max(seconds_of(event.time), description["LastModifiedTime"].get<double>());
  enter_status(description, "InProgress", event.status, event.text);
  if (event.status == "Downloading")
    add_missing(description, {{"TrainingStartTime", description["LastModifiedTime"]}});
}

void add_record(Json& description, const Record& record) {
  if (!record.start_time || !record.end_time) return;  // The run was killed.
  description["TrainingJobStatus"] = name_of(record.status);
  description["SecondaryStatus"] = record.secondary_status;
  if (!record.failure_reason.empty()) description["FailureReason"] = record.failure_reason;
  set_training_time(description, seconds_of(*record.start_time), seconds_of(*record.end_time));
  Json transitions = Json::array();
  for (const auto& each : record.transitions) {
    transitions.push_back({{"Status", each.status},
                           {"StartTime", seconds_of(each.start_time)},
                           {"EndTime", seconds_of(each.end_time)},
                           {"StatusMessage", each.message}});
  }
  description["SecondaryStatusTransitions"] = std::move(transitions);
  for (const auto& [name, metric] : record.metrics) {
    description["FinalMetricDataList"].push_back(
        {{"MetricName", name}, {"Value", metric.value}, {"Timestamp", seconds_of(metric.time)}});
  }
}

}  // namespace smcluster::api
