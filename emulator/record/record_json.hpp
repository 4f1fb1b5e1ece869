#pragma once

#include "emulator/common/json_fwd.hpp"
#include "emulator/record/record.hpp"

// The one place that knows the record's JSON.

namespace smcluster {

Json host_to_json(const HostRecord& host);
Json findings_to_json(const Findings& findings);

/// Every member, in order, but with an empty `hosts`, which is large.
Json record_to_json_without_hosts(const Record& record);

/// Fields that a record lacks keep their defaults, and unknown ones are passed over. Throws
/// InputError, naming `source`.
Record record_from_json(const Json& json, const std::string& source);

}  // namespace smcluster
