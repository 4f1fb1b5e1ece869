#pragma once

#include "launcher/support/environment.hpp"

namespace smcluster {

/// What one of pip's requirements files says, and what else its result depends on.
struct Requirements {
  Words lines;     ///< Without comments, and with variables filled in.
  Words includes;  ///< Files of more requirements or constraints, from this file's folder.
  Words packages;  ///< Folders and archives on disk, from the working folder.
  Words stocks;    ///< Folders in which pip finds archives, from either.
  Words indexes;   ///< Package indexes on disk.
  /// It names something remote that changes under its name, such as a branch.
  bool is_moving = false;
};

/// Pure. Reads the file's bytes as pip does.
Requirements parse_requirements(std::string_view bytes, const Environment& environment);

/// The same, for the options that pip takes from PIP_* variables.
Requirements requirements_from_variables(const Environment& environment);

}  // namespace smcluster
