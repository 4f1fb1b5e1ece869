#pragma once

#include <chrono>
#include <functional>

#include "launcher/support/fd.hpp"
#include "launcher/support/text.hpp"

namespace smcluster {

/// Tries until it succeeds or the time is up, for what no event announces.
bool retry(std::chrono::seconds limit, const std::function<bool()>& attempt);

/// Returns the first host whose name never resolved, if any.
std::optional<std::string> wait_for_dns(const Words& hosts);

/// Not open if the name is unknown or nothing listens.
Fd try_connect(const std::string& host, uint16_t port);
Fd listen_on(uint32_t address, uint16_t port);

/// Blocks until nothing listens on the port any more.
void wait_until_closed(const std::string& host, uint16_t port);

/// Blocks until one of the descriptors is readable or closed, and returns its index.
size_t wait_for_any(const std::vector<int>& descriptors);

}  // namespace smcluster
