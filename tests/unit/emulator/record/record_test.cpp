#include "emulator/common/json.hpp"
#include "emulator/record/record_file.hpp"
#include "emulator/record/record_json.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

Json whole(const Record& record) {
  Json json = record_to_json_without_hosts(record);
  for (const auto& host : record.hosts) json["hosts"].push_back(host_to_json(host));
  return json;
}

class RandomRecords {
 public:
  Record next() {
    Record record{.job = text(), .status = static_cast<Status>(random_() % 3), .faults = {text()}};
    record.failure_reason = text();
    if (chance()) record.seed = UINT64_MAX - random_();
    record.transitions = {{text(), text(), time(), time()}};
    record.metrics[text()] = {static_cast<double>(random_()) / 7, time()};
    record.attempts.resize(random_() % 3);
    for (auto& attempt : record.attempts) attempt = hosts();
    record.hosts = hosts();
    if (chance()) record.findings = {{text(), Severity::note, text(), {text()}}};
    return record;
  }

 private:
  bool chance() { return random_() % 2 == 0; }
  std::string text() { return random_text(random_, {"a", "\"", "\n}", "é", "\\", "]"}, 4); }
  Time time() { return Time(Duration(uint64_t{random_()} * 997)); }

  HostRecords hosts() {
    HostRecords made(random_() % 3);
    for (auto& host : made) {
      host = {.name = text(), .error = text(), .resource_config = R"({"hosts": ["a"]})"};
      host.channels = {{.name = text(), .mode = "File", .objects = random_()}};
      if (chance()) host.channels[0].keys = Words{text()};
      if (chance()) host.exit_code = 137;
      if (chance()) host.start_time = time();
      if (chance()) host.runner = {text(), Words(random_() % 2, text()), {{text(), text()}}};
      if (chance()) host.ranks = {{{text()}, {{"RANK", text()}}, time()}};
    }
    return made;
  }

  std::mt19937 random_{1};
};

TEST(Record, WhatIsStreamedReadsBackTheSame) {
  RandomRecords records;
  const TemporaryFolder folder;
  for (int round = 0; round < 100; ++round) {
    const Record record = records.next();
    write_record(folder.path() / "record.json", record);
    ASSERT_EQ(Json::parse(read_file(folder.path() / "record.json")), whole(record));
    ASSERT_EQ(whole(read_record(folder.path())), whole(record));
  }
}

TEST(Record, OneOfTheFirstReleaseKeepsEveryField) {
  for (const char* run : {"spot", "failed"}) {
    const fs::path folder = fs::path(SMCLUSTER_STORED_FIXTURES) / run;
    const Json stored = Json::parse(read_file(folder / "record.json"));
    for (const Json& change : Json::diff(stored, whole(read_record(folder))))
      EXPECT_EQ(change["op"], "add") << change;
  }
}

TEST(Record, DamageIsNamed) {
  const auto refusal = [](const char* text) {
    return refusal_of([&] { record_from_json(Json::parse(text), "r.json"); });
  };
  EXPECT_THAT(refusal(R"({"format": 1, "hosts": [{"ranks": [{"argv": 3}]}]})"),
              HasSubstr("r.json is damaged at hosts: ranks: argv: "));
  EXPECT_THAT(refusal(R"({"format": 2, "hosts": []})"), HasSubstr("newer smcluster"));
  EXPECT_THAT(refusal(R"({"format": 1, "hosts": [], "of_the_future": 1})"), IsEmpty());
}

}  // namespace
}  // namespace smcluster
