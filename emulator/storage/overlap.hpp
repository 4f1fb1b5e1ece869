#pragma once

#include "emulator/storage/objects.hpp"

// The one check that a run never writes or removes what it reads.

namespace smcluster {

struct Input {
  enum class Kind {
    other,
    local_channel,
    /// A prefix, beneath which jobs on AWS commonly put their output.
    s3_channel,
    /// The home folder and the like: nothing may replace them, and anything may lie in them.
    surroundings,
  };

  std::string name;  ///< Such as "channel train".
  fs::path path;
  Kind kind = Kind::other;
  const Objects* files = nullptr;  ///< What is read through it, wherever links lead.
};

struct Output {
  enum class Kind {
    replaced,      ///< It is removed, with all that it holds.
    checkpoints,   ///< Hosts can change and remove whatever it holds.
    artifacts,     ///< Only what smcluster wrote there is replaced.
    file_system,   ///< Hosts write to it, as channels that read it expect.
    earlier_copy,  ///< A file that already is what the run writes there, such as a report.
  };

  std::string name;  ///< The option or the field.
  fs::path path;
  Kind kind = Kind::replaced;
};

/// Throws InputError, naming both, if an output could change an input or another output. None of
/// the paths need exist.
void require_no_overlap(const std::vector<Input>& inputs, std::vector<Output> outputs);

}  // namespace smcluster
