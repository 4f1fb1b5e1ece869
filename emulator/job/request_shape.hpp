#pragma once

#include <cstdint>

#include "launcher/support/text.hpp"

namespace smcluster {

/// One field of a CreateTrainingJob request, with the API's limits.
struct Shape {
  enum Type { ignored, text, integer, boolean, structure, list, map };

  std::string name;
  Type type = ignored;
  int64_t least = 0;  ///< A length, a size or a value, by type.
  int64_t most = INT64_MAX;
  std::string pattern;
  std::string advice;
  Words choices;
  std::vector<Shape> parts;  ///< A structure's fields; a list's item; a map's key and value.
  bool required = false;
};

/// Only what a local run needs is required: no role, bucket or image.
const Shape& request_shape();

}  // namespace smcluster
