#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace smcluster {

using Duration = std::chrono::milliseconds;
using Clock = std::chrono::system_clock;
using Time = Clock::time_point;

/// ISO 8601, in UTC, to the millisecond.
std::string time_text(Time time);
std::optional<Time> parse_time(const std::string& text);

/// In this machine's time zone, by a pattern of strftime's.
std::string local_time_text(Time time, const char* pattern);

template <typename Span>
double in_seconds(Span span) {
  return std::chrono::duration<double>(span).count();
}

}  // namespace smcluster
