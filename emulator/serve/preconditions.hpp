#pragma once

#include "emulator/serve/object_store.hpp"

namespace smcluster::api {

/// RFC 7232's four headers, or the same behind a prefix such as x-amz-copy-source-. False if the
/// client's copy is current. Throws PreconditionFailed.
bool should_send(const Request& request, const ObjectInfo& object, const std::string& prefix = "");

/// If-Match and If-None-Match, for a write or a removal. Throws PreconditionFailed or NoSuchKey.
void require_may_replace(const Fields& headers, const fs::path& path);

[[noreturn]] void fail_precondition();

std::string http_time(std::time_t time);

}  // namespace smcluster::api
