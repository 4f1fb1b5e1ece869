#pragma once

#include "emulator/job/job_flags.hpp"
#include "emulator/storage/file_tree.hpp"
#include "emulator/storage/locations.hpp"

namespace smcluster {

/// What every host gets in /opt/ml/code.
struct Source {
  fs::path folder;  ///< Empty if the job has no code.
  Objects files;
  Words folders;

  bool has(std::string_view key) const;
};

/// Lists the job's code. An archive is unpacked into `unpack_folder` first.
Source find_source(const ComposedJob& composed, const Locations& locations,
                   const fs::path& unpack_folder);

}  // namespace smcluster
