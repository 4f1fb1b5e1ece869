#pragma once

#include "emulator/job/json.hpp"

namespace smcluster {

enum class Detail { brief, full };

/// The table of hosts, the findings and the verdict, for people.
std::string format_report(const Json& record, Detail detail);

}  // namespace smcluster
