#pragma once

#include "launcher/support/text.hpp"

namespace smcluster::api {

/// What `smcluster serve` becomes. The arguments are the program's name, its settings as JSON, and
/// then the command to run, if any. Returns the exit status.
int serve(const Words& arguments);

}  // namespace smcluster::api
