#pragma once

#include "emulator/common/file_tree.hpp"
#include "emulator/record/record_json.hpp"

namespace smcluster {

/// Writes record.json one host at a time, since a large cluster's would not fit in memory. The file
/// appears whole or not at all.
class RecordWriter {
 public:
  /// Takes all of `head` but its attempts, hosts and findings.
  RecordWriter(const fs::path& file, const Record& head, size_t host_count);

  /// Call for each attempt in turn, before adding its hosts. The last one's are the record's own.
  void begin_attempt(bool is_last) { file_.write(text_.attempt(is_last)); }
  void add(const HostRecord& host) { file_.write(text_.host(host)); }
  void finish(const Findings& findings);

 private:
  PendingFile file_;
  RecordText text_;
};

void write_record(const fs::path& file, const Record& record);

/// Both take a run's folder, or the record itself, and throw InputError.
fs::path find_record(const fs::path& run);
Record read_record(const fs::path& run);

}  // namespace smcluster
