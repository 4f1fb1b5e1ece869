#pragma once

#include <nlohmann/json_fwd.hpp>

namespace smcluster {

/// Keeps its members' order, which AWS's launchers pass on to command lines.
using Json = nlohmann::ordered_json;

}  // namespace smcluster
