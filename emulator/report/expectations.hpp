#pragma once

#include "emulator/common/json_fwd.hpp"
#include "emulator/record/record.hpp"

namespace smcluster {

/// One part of an expectation file, and how the record departs from it.
struct Verdict {
  std::string name;
  Words differences;
};

/// Reads a partial record. Throws InputError for a field that no record has, or a broken pattern.
Json read_expectation(const fs::path& file);

/// A verdict for each top-level field, and for each host.
std::vector<Verdict> check_expectation(const Json& expected, const Record& record);

/// The part of a record that holds on any machine and at any time.
Json expectation_from(const Record& record);

}  // namespace smcluster
