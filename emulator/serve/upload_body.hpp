#pragma once

#include "emulator/common/file_tree.hpp"
#include "emulator/serve/http.hpp"

namespace smcluster::api {

/// Streams an upload into the file, and verifies every checksum that came with it. Returns the
/// headers for the answer: ETag, and those checksums.
Fields receive_upload(const Request& request, PendingFile& file);

}  // namespace smcluster::api
