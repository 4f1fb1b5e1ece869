#include "emulator/serve/sagemaker.hpp"

#include <fmt/format.h>

#include "emulator/job/request.hpp"
#include "emulator/serve/http.hpp"
#include "emulator/serve/job_description.hpp"
#include "emulator/serve/news.hpp"
#include "emulator/serve/tags.hpp"

namespace smcluster::api {
namespace {

/// InputDataConfig[0].ChannelName becomes inputDataConfig.1.member.channelName.
std::string aws_path(const std::string& field) {
  Words parts;
  for (auto part : split(field, ".[]")) {
    const auto index = parse_number<size_t>(part);
    part[0] = static_cast<char>(tolower(static_cast<unsigned char>(part[0])));
    parts.push_back(index ? fmt::format("{}.member", *index + 1) : part);
  }
  return join(parts, ".");
}

void raise(const std::vector<Violation>& violations) {
  if (violations.empty()) return;
  Words clauses;
  for (const auto& violation : violations) {
    const std::string value = violation.constraint == "not be null" ? "null "
                              : violation.value.empty()             ? ""
                                                                    : "'" + violation.value + "' ";
    clauses.push_back(fmt::format("Value {}at '{}' failed to satisfy constraint: Member must {}",
                                  value, aws_path(violation.field), violation.constraint));
  }
  throw ApiError(400, "ValidationException",
                 fmt::format("{} validation error{} detected: {}", clauses.size(),
                             clauses.size() == 1 ? "" : "s", join(clauses, "; ")));
}

Json create(JobStore& jobs, Json request, const std::string& region) {
  raise(check_request(request, RequestRules::service));
  const std::string arn = fmt::format("arn:aws:sagemaker:{}:{}:training-job/{}", region, account,
                                      text_member(request, "TrainingJobName"));
  jobs.start(with_service_defaults(std::move(request)), arn);
  return {{"TrainingJobArn", arn}};
}

bool passes_filters(const Json& job, const Json& query) {
  for (const std::string time : {"CreationTime", "LastModifiedTime"}) {
    if (query.contains(time + "After") && !(job[time] > query[time + "After"])) return false;
    if (query.contains(time + "Before") && !(job[time] < query[time + "Before"])) return false;
  }
  return has_text(text_member(job, "TrainingJobName"), text_member(query, "NameContains"));
}

Json list(JobStore& jobs, const Json& query) {
  const Json page_size = query.value("MaxResults", Json(10));
  if (!page_size.is_number_integer() || page_size < 1 || page_size > 100)
    raise({{"MaxResults", to_text(page_size), "have a value between 1 and 100"}});
  const auto first = parse_number<size_t>(text_member(query, "NextToken", "0"));
  if (!first) raise({{"NextToken", text_member(query, "NextToken"), "come from an earlier page"}});

  std::vector<Json> found;
  for (const auto& name : jobs.names()) {
    const Json job = jobs.describe(name);
    if (!passes_filters(job, query)) continue;
    Json& summary = found.emplace_back();
    for (const char* field :
         {"TrainingJobName", "TrainingJobArn", "CreationTime", "TrainingEndTime",
          "LastModifiedTime", "TrainingJobStatus", "SecondaryStatus"}) {
      if (job.contains(field)) summary[field] = job[field];
    }
  }
  const std::string by = text_member(query, "SortBy");
  const char* key = by == "Name"     ? "TrainingJobName"
                    : by == "Status" ? "TrainingJobStatus"
                                     : "CreationTime";
  std::sort(found.begin(), found.end(), [&](const Json& a, const Json& b) {
    return a[key] != b[key] ? a[key] < b[key] : a["TrainingJobName"] < b["TrainingJobName"];
  });
  if (text_member(query, "SortOrder") == "Descending") std::reverse(found.begin(), found.end());

  Json page = {{"TrainingJobSummaries", Json::array()}};
  const size_t end =
      std::min(found.size(), std::min(found.size(), first.value_or(0)) + page_size.get<size_t>());
  for (size_t i = first.value_or(0); i < end; ++i) {
    // AWS applies this one filter after cutting the page.
    if (query.contains("StatusEquals") && found[i]["TrainingJobStatus"] != query["StatusEquals"])
      continue;
    page["TrainingJobSummaries"].push_back(found[i]);
    jobs.note_shown(found[i]);
  }
  if (end < found.size()) page["NextToken"] = std::to_string(end);
  return page;
}

Json describe(JobStore& jobs, const Json& input) {
  Json job = jobs.describe(text_member(input, "TrainingJobName"));
  jobs.note_shown(job);
  job.erase("Tags");
  return job;
}

}  // namespace

Json call_sagemaker(JobStore& jobs, const std::string& operation, Json input,
                    const std::string& region) {
  if (operation == "CreateTrainingJob") return create(jobs, std::move(input), region);
  if (operation == "ListTrainingJobs") return list(jobs, input);
  if (operation == "DescribeTrainingJob") return describe(jobs, input);
  // It concerns warm pools and the profiler. Neither exists here, so there is nothing to change.
  if (operation == "UpdateTrainingJob")
    return {
        {"TrainingJobArn", jobs.describe(text_member(input, "TrainingJobName"))["TrainingJobArn"]}};
  if (operation == "WaitForNews") return wait_for_news(jobs, input);
  if (is_one_of(operation, {"ListTags", "AddTags", "DeleteTags"}))
    return call_on_tags(jobs, operation, input);
  if (operation != "StopTrainingJob") throw unknown_operation("SageMaker", operation);
  jobs.stop(text_member(input, "TrainingJobName"));
  return Json::object();
}

}  // namespace smcluster::api
