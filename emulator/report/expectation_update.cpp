#include <re2/re2.h>

#include "emulator/common/json.hpp"
#include "emulator/record/record_json.hpp"
#include "emulator/report/diff.hpp"
#include "emulator/report/expectations.hpp"

namespace smcluster {
namespace {

/// These depend on the machine, or repeat the job's name, which the SDKs make from the time.
bool is_unstable(const std::string& name, const HostRecord& host) {
  return (name == "SM_NUM_CPUS" && host.instance_type.starts_with("local")) ||
         is_one_of(name, {"PYTHONPATH", "SM_DLC_TORCH_VERSION", "SM_TRAINING_ENV", "SM_MODULE_DIR",
                          "SAGEMAKER_JOB_NAME", "TRAINING_JOB_NAME", "TRAINING_JOB_ARN"});
}

Json only(const Json& object, std::initializer_list<const char*> keys) {
  Json part = Json::object();
  for (const char* key : keys) part[key] = object[key];
  return part;
}

Json stable_word(const std::string& word, const HostRecord& host) {
  const std::string network = host.address.substr(0, host.address.rfind('.') + 1);
  const std::string pattern = has_text(word, network) ? ".*" : machine_pattern(word);
  return pattern.empty() ? Json(word) : Json{{"$regex", pattern}};
}

Json stable_process(const Words& argv, const Environment& env, const HostRecord& host) {
  Json stable = {{"argv", nullptr}, {"env", Json::object()}};
  for (const auto& word : argv) stable["argv"].push_back(stable_word(word, host));
  for (const auto& [name, value] : env) {
    if (!is_unstable(name, host)) stable["env"][name] = stable_word(value, host);
  }
  return stable;
}

/// Which host fails first, and how far the others get before they are stopped, depends on timing.
Json stable_host(const HostRecord& host, bool ran_to_its_end) {
  const Json whole = host_to_json(host);
  if (!ran_to_its_end) return only(whole, {"name", "instance_type"});
  Json stable = only(whole, {"name", "instance_type", "exit_code", "dns_check", "channels"});
  Json runner;
  if (host.runner) {
    runner["kind"] = host.runner->kind;
    runner.update(stable_process(host.runner->argv, host.runner->env, host));
  }
  stable["runner"] = std::move(runner);
  Json& ranks = stable["ranks"] = Json::array();
  for (const auto& rank : host.ranks) ranks.push_back(stable_process(rank.argv, rank.env, host));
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

Json stable_findings(const Record& record) {
  const bool completed = record.status == Status::completed;
  Findings lasting = record.findings;
  std::erase_if(lasting, [&](const Finding& finding) {
    return finding.id == "artifact-kept" || (finding.id == "stalled" && completed);
  });
  Json list = Json::array();
  for (const Json& finding : findings_to_json(lasting))
    list.push_back(only(finding, {"id", "severity"}));
  const bool exact = completed && lasting.size() == record.findings.size();
  return exact ? list : Json{{"$contains", list}};
}

}  // namespace

Json expectation_from(const Record& record) {
  Json expected = only(record_to_json_without_hosts(record),
                       {"format", "status", "secondary_status", "model", "output"});
  const bool failed = record.status == Status::failed;
  if (failed) expected["failure_reason"] = stable_reason(record.failure_reason);
  const bool ran_to_its_end = (record.status == Status::completed && record.ended_by.empty()) ||
                              (failed && record.hosts.size() == 1);
  Json hosts = Json::array();
  for (const auto& host : record.hosts) hosts.push_back(stable_host(host, ran_to_its_end));
  expected["hosts"] = std::move(hosts);
  expected["findings"] = stable_findings(record);
  return expected;
}

}  // namespace smcluster
