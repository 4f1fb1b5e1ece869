#pragma once

#include <array>
#include <span>

#include "emulator/job/request_shape.hpp"

namespace smcluster {

/// One place in a CreateTrainingJob request, as botocore's service model describes it.
struct ModelField {
  /// Its parts are joined by dots. A list's item is [], and a map has {key} and {value}.
  std::string_view path;
  Shape::Type type = Shape::text;
  bool required = false;
  std::optional<int64_t> least;
  std::optional<int64_t> most;
  std::string_view pattern;
  std::string_view choices;  ///< With spaces between them.
};

/// Each field comes after the one that holds it.
std::span<const ModelField> request_model();

}  // namespace smcluster
