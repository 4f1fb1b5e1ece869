#include "emulator/record/record_file.hpp"

#include "emulator/common/json.hpp"
#include "emulator/record/record_json.hpp"
#include "emulator/record/run_folder.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

constexpr size_t max_record_bytes = 4096 * megabyte;

}  // namespace

RecordWriter::RecordWriter(const fs::path& file, const Record& head, size_t host_count)
    : file_(file), text_(host_count) {
  file_.write(RecordText::opening(head));
}

void RecordWriter::finish(const Findings& findings) {
  file_.write(text_.closing(findings));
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
