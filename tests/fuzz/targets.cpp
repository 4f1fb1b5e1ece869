// libFuzzer's entry point for the parsers written here. The first byte chooses one.

#include <cstdlib>

#include "emulator/diagnose/observation.hpp"
#include "emulator/job/job_secrets.hpp"
#include "emulator/job/request.hpp"
#include "emulator/job/sdk_rules.hpp"
#include "emulator/plan/faults.hpp"
#include "emulator/record/secret_names.hpp"
#include "emulator/serve/http.hpp"
#include "emulator/storage/requirements.hpp"
#include "launcher/run/error_capture.hpp"

namespace smcluster {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void python_values(const std::string& text) {
  const auto value = py_loads(text);
  if (!value) return;
  py_str(*value);
  const bool ascii = std::all_of(text.begin(), text.end(), [](char byte) { return byte > 0; });
  if (ascii) require(py_dumps(decode_hyperparameter(py_dumps(*value))) == py_dumps(*value));
}

void shell_words(const std::string& text) {
  const Environment environment{{"A", "x y"}, {"EMPTY", ""}, {"HOME", "/home"}};
  require(split_like_dash(shell_quote(text), environment, {}).words == Words{text});
  split_like_dash(text, environment, {});
  require_inert_in_any_shell(text, environment);
}

void request(const std::string& text) {
  Json document = parse_json(text, "input");
  if (!check_request(document, RequestRules::local).empty()) return;
  Secrets secrets;
  add_secrets_of(read_job(document), secrets);
}

void distribution(const std::string& text) {
  Job job;
  job.groups = {{"a", "ml.p4d.24xlarge", 2}};
  distribution_hyperparameters(parse_distribution(text), job, {Framework::pytorch, "2.0"});
}

void launch(const std::string& text) {
  HostFacts facts{{text, "{}", R"({"current_host": "a", "hosts": ["a", "b"]})"}};
  facts.environment = {{"SAGEMAKER_PROGRAM", text.size() % 2 == 0 ? "t.py" : "t.sh"},
                       {"SAGEMAKER_TRAINING_MODULE", "sagemaker_pytorch_container.training:main"}};
  plan_launch(facts, {});
}

void journal(const std::string& text) {
  observe(decode_journal(text), {"train.py"});
}

void small_formats(const std::string& text) {
  ErrorCapture capture;
  capture.add(text);
  require(capture.explanation(100).size() <= 100);
  is_secret_name(text);
  Secrets().add_from_assignments(text);
  parse_requirements(text, {{"A", "-r a"}});
  parse_fault(text, {"algo-1", "algo-2"});
}

void url(const std::string& text) {
  require(api::percent_decode(api::percent_encode(text)) == text);
  api::Request request{"GET", text};
  api::parse_target(request);
}

}  // namespace
}  // namespace smcluster

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace smcluster;
  constexpr std::array parsers{python_values, shell_words, request,       distribution,
                               launch,        journal,     small_formats, url};
  if (size == 0) return 0;
  try {
    parsers.at(data[0] % parsers.size())(std::string(data + 1, data + size));
  } catch (const InputError&) {
    return 0;
  } catch (const api::ApiError&) {
    return 0;
  }
  return 0;
}
