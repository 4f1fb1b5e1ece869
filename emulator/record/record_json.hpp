#pragma once

#include "emulator/common/json_fwd.hpp"
#include "emulator/record/record.hpp"

// The one place that knows the record's JSON.

namespace smcluster {

Json host_to_json(const HostRecord& host);
Json findings_to_json(const Findings& findings);

/// Every member, in order, but with an empty `hosts`, which is large.
Json record_to_json_without_hosts(const Record& record);

/// A record's text in pieces, so that its hosts need never be in memory together.
class RecordText {
 public:
  explicit RecordText(size_t host_count);

  /// Takes all of `head` but its attempts, hosts and findings.
  static std::string opening(const Record& head);
  /// For each attempt in turn, before its hosts. The last one's hosts are the record's own.
  std::string attempt(bool is_last);
  std::string host(const HostRecord& host);
  std::string closing(const Findings& findings);

 private:
  int indent_;
  bool is_first_host_ = true;
  bool is_in_earlier_attempt_ = false;
  bool has_last_attempt_ = false;
};

/// Fields that a record lacks keep their defaults, and unknown ones are passed over. Throws
/// InputError, naming `source`.
Record record_from_json(const Json& json, const std::string& source);

}  // namespace smcluster
