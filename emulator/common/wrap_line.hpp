#pragma once

#include "launcher/support/text.hpp"

namespace smcluster {

/// Breaks at spaces, and indents what follows the first part. A word longer than `width` stays
/// whole.
Words wrap_line(std::string_view line, size_t width);

}  // namespace smcluster
