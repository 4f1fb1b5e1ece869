#pragma once

#include <cstdint>

#include "launcher/support/text.hpp"

namespace smcluster {

/// One field of a CreateTrainingJob request, with its limits.
struct Shape {
  enum Type { text, integer, long_integer, boolean, structure, list, map };

  std::string name;
  Type type = structure;
  bool required = false;
  int64_t least = 0;  ///< A length, a size or a value, by type.
  int64_t most = INT64_MAX;
  std::string pattern;
  std::string advice;
  Words choices;
  std::vector<Shape> parts;  ///< A structure's fields; a list's item; a map's key and value.
};

enum class RequestRules {
  local,    ///< No name, role, bucket or image is needed, and a path may stand for an S3 URI.
  service,  ///< As AWS's own.
};

const Shape& request_shape(RequestRules rules);

}  // namespace smcluster
