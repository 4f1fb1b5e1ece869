#include "emulator/report/expectations.hpp"

#include "emulator/common/json.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

bool holds(const char* expected) {
  const Record record{
      .metrics = {{"loss", {.value = 0.5}}},
      .hosts = {{.name = "algo-1", .exit_code = 0}, {.name = "algo-2", .exit_code = 1}},
      .findings = {{.id = "a"}, {.id = "b"}}};
  const auto verdicts = check_expectation(Json::parse(expected), record);
  return std::all_of(verdicts.begin(), verdicts.end(),
                     [](const Verdict& verdict) { return verdict.differences.empty(); });
}

TEST(Expectations, EachFormHoldsAndCanFail) {
  for (const auto& [right, wrong] : std::vector<std::pair<const char*, const char*>>{
           {R"({"hosts": [{"name": "algo-2", "exit_code": 1}]})",
            R"({"hosts": [{"name": "algo-3"}]})"},
           {R"({"hosts": [{"exit_code": 0}]})", R"({"hosts": [{}, {"exit_code": 0}]})"},
           {R"({"findings": [{"id": "a"}, {}]})", R"({"findings": []})"},
           {R"({"findings": {"$contains": [{"id": "b"}]}})",
            R"({"findings": {"$contains": [{"id": "c"}]}})"},
           {R"({"status": {"$regex": "Comp.*"}})", R"({"status": {"$regex": "Comp"}})"},
           {R"({"metrics": {"accuracy": {"$absent": true}}})", R"({"metrics": {"$absent": true}})"},
           {R"({"metrics": {"loss": {"value": {"$below": 1}}}})",
            R"({"metrics": {"loss": {"value": {"$above": 1}}}})"}}) {
    EXPECT_TRUE(holds(right)) << right;
    EXPECT_FALSE(holds(wrong)) << wrong;
  }
}

}  // namespace
}  // namespace smcluster
