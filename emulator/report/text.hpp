#pragma once

#include "emulator/record/record.hpp"

namespace smcluster {

enum class Detail { narrow, brief, full };

/// The likeliest explanations of the job's end first.
Findings by_likelihood(Findings findings);

/// The table of hosts, the findings and the verdict, for people.
std::string format_report(const Record& record, Detail detail);

}  // namespace smcluster
