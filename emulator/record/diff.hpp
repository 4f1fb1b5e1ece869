#pragma once

#include "emulator/job/json.hpp"
#include "launcher/support/text.hpp"

namespace smcluster {

/// How two runs' commands and environments differ, a line for each difference.
Words diff_records(const Json& first, const Json& second);

/// A regular expression for a word that depends on the machine, such as Python's path; else empty.
std::string machine_pattern(const std::string& word);

}  // namespace smcluster
