#pragma once

#include "emulator/record/secrets.hpp"
#include "emulator/storage/source.hpp"

namespace smcluster {

/// What a job's paths and URIs lead to on this machine.
struct JobInputs {
  fs::path storage;
  Source source;
  std::string entry_point_text;  ///< Its first megabyte.
  std::vector<ChannelData> channels;
  std::string sdk_driver;
  fs::path checkpoint_store;  ///< These two are empty if the job has none on this machine.
  fs::path artifacts;
  Secrets secrets;  ///< Those of the job, and of its source's settings.
};

inline constexpr const char* no_requirements = "none";

struct InputSearch {
  fs::path storage;
  /// Gives the folder for an archived source, and is called only for one.
  std::function<fs::path()> unpack_folder;
  fs::path requirements;  ///< Empty keeps the source's.
  /// Without storage, a channel on S3 is then empty instead of an error.
  bool data_is_optional = false;
};

/// Throws InputError for what is missing or unreadable.
JobInputs find_inputs(const ComposedJob& composed, const InputSearch& search);

}  // namespace smcluster
