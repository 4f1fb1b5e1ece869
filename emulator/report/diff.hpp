#pragma once

#include "emulator/record/record.hpp"

namespace smcluster {

/// How two runs' commands and environments differ, a line for each difference.
Words diff_records(const Record& first, const Record& second);

/// A regular expression for a word that depends on the machine, such as Python's path; else empty.
std::string machine_pattern(const std::string& word);

}  // namespace smcluster
