#pragma once

#include "emulator/report/expectations.hpp"

namespace smcluster {

/// A case for each host and each verdict. With `failure_is_expected`, no host's case fails.
std::string format_junit(const Record& record, const std::vector<Verdict>& verdicts,
                         bool failure_is_expected);

/// The suites of several jobs' reports, and one for a verdict on them all.
std::string merge_junit(const std::vector<fs::path>& reports, const Verdict& verdict);

/// One failed case, for a job that was refused or has not ended.
std::string format_junit_without_result();

bool is_junit_report(const fs::path& file);

}  // namespace smcluster
