#pragma once

#include "emulator/storage/channel_data.hpp"

// SDK v3's ModelTrainer brings its own launcher: a shell script and drivers, in a channel.

namespace smcluster {

inline constexpr const char* sdk_drivers_channel = "sm_drivers";

/// The file name of the SDK's own driver that the job ends in. Empty for any other job, such as one
/// with a command or a driver of the user's.
std::string find_sdk_driver(const Job& job, const std::vector<ChannelData>& channels);

/// Takes a host as far as that driver's decision, and runs nothing of the user's.
Words dry_run_of_sdk_driver(const std::string& driver);

}  // namespace smcluster
