#include "emulator/record/record_file.hpp"

#include "emulator/common/json.hpp"
#include "emulator/record/record_json.hpp"
#include "emulator/record/run_folder.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

constexpr size_t max_record_bytes = 4096 * megabyte;
/// Indenting the host lists of a large cluster would double the file.
constexpr size_t max_indented_hosts = 32;

}  // namespace

RecordWriter::RecordWriter(const fs::path& file, const Record& head, size_t host_count)
    : file_(file), indent_(host_count <= max_indented_hosts ? 2 : -1) {
  const Json members = record_to_json_without_hosts(head);
  std::string text = "{\n";
  for (const auto& item : members.items()) {
    if (is_one_of(item.key(), {"attempts", "hosts", "findings"})) continue;
    text += to_text(item.key()) + ": " + to_text(item.value(), 2) + ",\n";
  }
  file_.write(text + "\"attempts\": [");
}

void RecordWriter::begin_attempt(bool is_last) {
  if (is_in_earlier_attempt_) file_.write(is_last ? "]}" : "]},\n");
  file_.write(is_last ? "],\n\"hosts\": [\n" : R"({"status": "Interrupted", "hosts": [)");
  is_in_earlier_attempt_ = !is_last;
  has_last_attempt_ = is_last;
  is_first_item_ = true;
}

void RecordWriter::add(const HostRecord& host) {
  if (!is_first_item_) file_.write(",\n");
  is_first_item_ = false;
  file_.write(to_text(host_to_json(host), indent_));
}

void RecordWriter::finish(const Findings& findings) {
  if (!has_last_attempt_) begin_attempt(true);
  file_.write("\n],\n\"findings\": " + to_text(findings_to_json(findings), 2) + "\n}\n");
  file_.commit();
}

void write_record(const fs::path& file, const Record& record) {
  RecordWriter writer(file, record, record.hosts.size());
  for (const auto& attempt : record.attempts) {
    writer.begin_attempt(false);
    for (const auto& host : attempt) writer.add(host);
  }
  writer.begin_attempt(true);
  for (const auto& host : record.hosts) writer.add(host);
  writer.finish(record.findings);
}

fs::path find_record(const fs::path& run) {
  fs::path file = fs::is_directory(run) ? RunLayout{run}.record() : run;
  if (!is_present(file))
    throw InputError(file.string() + " does not exist; give the folder of a finished run");
  return file;
}

Record read_record(const fs::path& run) {
  const fs::path file = find_record(run);
  return record_from_json(read_json(file, max_record_bytes), file);
}

}  // namespace smcluster
