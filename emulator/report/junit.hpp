#pragma once

#include "emulator/report/expectations.hpp"

namespace smcluster {

/// A case for each host and each verdict. With `failure_is_expected`, no host's case fails.
std::string format_junit(const Record& record, const std::vector<Verdict>& verdicts,
                         bool failure_is_expected);

/// One failed case, for a job that was refused or has not ended.
std::string format_junit_without_result();

bool is_junit_report(const fs::path& file);

}  // namespace smcluster
