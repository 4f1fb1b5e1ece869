#pragma once

#include "emulator/storage/channel_data.hpp"
#include "emulator/storage/source.hpp"

namespace smcluster {

/// Everything that a job's `pip install` could depend on.
struct Installation {
  fs::path python;
  fs::path home;                 ///< The caller's, which holds pip's settings.
  Environment environment;       ///< pip's.
  Environment job_environment;   ///< The job's own part of it, which a build may read.
  bool installs_source = false;  ///< The source is itself a package.
  bool network_isolated = false;
};

/// A name that changes whenever the installation's result might, short of a new release on an
/// index. None if that cannot be known, as for a repository's branch.
std::optional<std::string> dependency_key(const Installation& installation, const Source& source,
                                          const std::vector<ChannelData>& channels);

}  // namespace smcluster
