#pragma once

#include "emulator/storage/channel_data.hpp"

namespace smcluster {

/// The FIFO of one epoch, in a host's input/data folder.
fs::path make_epoch_fifo(const fs::path& data_folder, const std::string& channel, uint64_t epoch);

/// Serves one host's epochs for ever; the first FIFO must exist. SIGPIPE must be blocked.
[[noreturn]] void feed_pipe(const ChannelData& data, const fs::path& data_folder, size_t place,
                            size_t host_count);

/// The eight bytes before a RecordIO record of this size.
std::string record_io_header(uint64_t size);

}  // namespace smcluster
