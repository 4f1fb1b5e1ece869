#pragma once

#include "emulator/plan/host_spec.hpp"

namespace smcluster {

/// If a failed host's log shows that smcluster is to blame: cause and remedy. Else empty.
std::string own_limit_in(std::string_view log, const HostSpec& host);

}  // namespace smcluster
