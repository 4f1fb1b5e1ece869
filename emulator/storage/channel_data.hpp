#pragma once

#include "emulator/job/job.hpp"
#include "emulator/storage/locations.hpp"
#include "emulator/storage/objects.hpp"

namespace smcluster {

/// One attribute of an augmented manifest's line: its own text, or the file that it refers to.
struct Attribute {
  std::string text;
  std::string file;
};

/// A channel's objects, found on this machine.
struct ChannelData {
  Channel channel;
  fs::path origin;  ///< The folder, prefix or manifest that the job names.
  fs::path base;    ///< The folder in which most objects lie under their own keys.
  Objects objects;  ///< For an augmented manifest: its lines, with their numbers as keys.
  std::vector<std::vector<Attribute>> lines;  ///< For an augmented manifest, beside `objects`.
  std::string listing;                        ///< The text of the CHANNEL-manifest file.

  /// What the host with this place among `host_count` receivers gets, in Pipe mode's order.
  Selection deal(size_t place, size_t host_count, uint64_t epoch = 0) const;
  bool is_shared_folder() const { return channel.is_file_system() && !channel.read_only; }
};

/// Throws InputError if the channel has no data.
ChannelData find_channel_data(const Channel& channel, const Locations& locations);

/// The same order for the same seed on every machine, which std::shuffle does not promise.
std::vector<size_t> shuffled_indices(size_t count, uint64_t seed);

}  // namespace smcluster
