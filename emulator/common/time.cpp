#include "emulator/common/time.hpp"

#include <fmt/format.h>

#include <array>
#include <ctime>

#include "launcher/support/text.hpp"

namespace smcluster {
namespace {

constexpr const char* to_the_second = "%Y-%m-%dT%H:%M:%S";

std::string formatted(const std::tm& parts, const char* pattern) {
  std::array<char, 64> text{};
  return {text.data(), strftime(text.data(), text.size(), pattern, &parts)};
}

}  // namespace

std::string time_text(Time time) {
  const auto milliseconds = std::chrono::duration_cast<Duration>(time.time_since_epoch()).count();
  const std::time_t seconds = milliseconds / 1000;
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return fmt::format("{}.{:03}Z", formatted(parts, to_the_second), milliseconds % 1000);
}

std::optional<Time> parse_time(const std::string& text) {
  std::tm parts{};
  const char* rest = strptime(text.c_str(), to_the_second, &parts);
  // The clock counts nanoseconds, and so spans only a few centuries.
  if (rest == nullptr || parts.tm_year < 70 || parts.tm_year > 300) return std::nullopt;
  const auto milliseconds = parse_number<uint16_t>(trim(rest, ".Z"));
  if (!milliseconds) return std::nullopt;
  return Clock::from_time_t(timegm(&parts)) + Duration(*milliseconds);
}

std::string local_time_text(Time time, const char* pattern) {
  const std::time_t seconds = Clock::to_time_t(time);
  std::tm parts{};
  localtime_r(&seconds, &parts);
  return formatted(parts, pattern);
}

}  // namespace smcluster
