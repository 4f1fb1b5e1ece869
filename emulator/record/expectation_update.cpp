#include <re2/re2.h>

#include "emulator/record/diff.hpp"
#include "emulator/record/expectations.hpp"
#include "emulator/record/record.hpp"

namespace smcluster {
namespace {

/// These depend on the machine, or repeat the job's name, which the SDKs make from the time.
bool is_unstable(const std::string& name, const Json& host) {
  return (name == "SM_NUM_CPUS" && text_member(host, "instance_type").starts_with("local")) ||
         is_one_of(name, {"PYTHONPATH", "SM_DLC_TORCH_VERSION", "SM_TRAINING_ENV", "SM_MODULE_DIR",
                          "SAGEMAKER_JOB_NAME", "TRAINING_JOB_NAME", "TRAINING_JOB_ARN"});
}

Json stable_word(const Json& word, const Json& host) {
  const std::string text = word.is_string() ? word.get<std::string>() : "";
  const std::string address = text_member(host, "address");
  const std::string pattern =
      has_text(text, address.substr(0, address.rfind('.') + 1)) ? ".*" : machine_pattern(text);
  return pattern.empty() ? word : Json{{"$regex", pattern}};
}

Json stable_process(const Json& process, const Json& host) {
  Json stable = Json::object();
  if (process.contains("kind")) stable["kind"] = process["kind"];
  stable["argv"] = nullptr;
  for (const Json& word : process["argv"]) stable["argv"].push_back(stable_word(word, host));
  Json& env = stable["env"] = Json::object();
  for (const auto& item : process["env"].items()) {
    if (!is_unstable(item.key(), host)) env[item.key()] = stable_word(item.value(), host);
  }
  return stable;
}

/// Which host fails first, and how far the others get before they are stopped, depends on timing.
Json stable_host(const Json& host, bool ran_to_its_end) {
  Json stable = {{"name", host["name"]}, {"instance_type", host["instance_type"]}};
  if (!ran_to_its_end) return stable;
  for (const char* field : {"exit_code", "dns_check", "channels"}) stable[field] = host[field];
  stable["runner"] = host["runner"].is_null() ? Json() : stable_process(host["runner"], host);
  Json& ranks = stable["ranks"] = Json::array();
  for (const Json& rank : host["ranks"]) ranks.push_back(stable_process(rank, host));
  return stable;
}

/// The exception's type and the exit code. The rest of a reason holds paths and line numbers.
Json stable_reason(const std::string& reason) {
  std::string exception;
  std::string code;
  RE2::PartialMatch(reason, R"((?s)ErrorMessage ".*\b(\w+(?:Error|Exception))\b)", &exception);
  RE2::PartialMatch(reason, R"((, exit code: \d+)$)", &code);
  return {{"$regex", ".*" + (exception.empty() ? "" : exception + ".*") + code}};
}

}  // namespace

Json expectation_from(const Json& record) {
  Json expected = {{"format", record_format}};
  for (const char* field : {"status", "secondary_status", "model", "output"})
    expected[field] = record[field];
  if (record["status"] == "Failed")
    expected["failure_reason"] = stable_reason(record["failure_reason"]);
  const bool completed = record["status"] == "Completed";
  const bool failed_alone = record["status"] == "Failed" && record["hosts"].size() == 1;
  Json hosts = Json::array();
  for (const Json& host : record["hosts"])
    hosts.push_back(stable_host(host, completed || failed_alone));
  expected["hosts"] = std::move(hosts);

  Json findings = Json::array();
  for (const Json& finding : record["findings"]) {
    const bool is_of_the_moment =
        finding["id"] == "artifact-kept" || (finding["id"] == "stalled" && completed);
    if (!is_of_the_moment)
      findings.push_back({{"id", finding["id"]}, {"severity", finding["severity"]}});
  }
  const bool exact = completed && findings.size() == record["findings"].size();
  expected["findings"] = exact ? findings : Json{{"$contains", findings}};
  return expected;
}

}  // namespace smcluster
