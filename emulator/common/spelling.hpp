#pragma once

#include "launcher/support/text.hpp"

namespace smcluster {

/// How many letters must change, ignoring case.
size_t edit_distance(std::string_view a, std::string_view b);

/// The `count` candidates that are spelt most like the word, best first.
Words nearest(std::string_view word, const Words& candidates, size_t count = 1);

}  // namespace smcluster
