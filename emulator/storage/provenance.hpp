#pragma once

#include <sys/stat.h>

#include "launcher/support/files.hpp"

// Tells the files that smcluster wrote from the user's own. The mark is a checksum in the
// modification time's digits below a millisecond. So it needs no file beside them and no extended
// attribute, and any other program's write removes it. Where a file system keeps coarser times,
// every file counts as the user's.

namespace smcluster {

/// For a file or a link, after its last write.
void mark_as_ours(const fs::path& path);
bool is_marked_as_ours(const struct stat& status);

}  // namespace smcluster
