#pragma once

#include "emulator/job/job_flags.hpp"
#include "emulator/storage/channel_data.hpp"
#include "emulator/storage/path_map.hpp"

namespace smcluster {

/// What every host gets in /opt/ml/code.
struct Source {
  fs::path origin;  ///< The folder or the archive; empty if the job has no code.
  fs::path folder;
  Objects files;
  Words folders;
  Words left_out;  ///< What the user might expect there and will not find, each with its reason.

  bool has(std::string_view key) const;
};

/// Lists the job's code. An archive is unpacked first, into the folder that the function gives.
Source find_source(const ComposedJob& composed, const Locations& locations,
                   const std::function<fs::path()>& unpack_folder);

/// Fills a host's code folder. Files keep their times, as from an archive.
void copy_source(const Source& source, const fs::path& code);

/// Leaves only what the job wrote or changed there. The rest may hold secrets, and the user has it.
void remove_unchanged_source(const Source& source, const fs::path& code);

bool is_code_name(std::string_view name);

/// Where the files that a host starts with come from.
PathMap inputs_of_host(const Source& source, const std::vector<ChannelData>& channels);

}  // namespace smcluster
