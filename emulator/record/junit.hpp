#pragma once

#include "emulator/record/expectations.hpp"

namespace smcluster {

/// A case for each host and each verdict. With `failure_is_expected`, no host's case fails.
std::string format_junit(const Json& record, const std::vector<Verdict>& verdicts,
                         bool failure_is_expected);

}  // namespace smcluster
