#pragma once

#include "launcher/support/text.hpp"

namespace smcluster {

/// One entry of a host's journal, the file in which its processes report what they did.
/// On disk: the type, the three counts, then the words, each ended by NUL.
struct Event {
  std::string type;
  Words details;
  Words argv;
  Words environment;
};

namespace event {
inline constexpr const char* dns = "dns";                ///< details: passed, bypassed or failed
inline constexpr const char* runner = "runner";          ///< details: kind
inline constexpr const char* runner_end = "runner-end";  ///< details: exit code
inline constexpr const char* finding = "finding";        ///< details: id, severity, message
}  // namespace event

std::string encode(const Event& event);
/// Leaves out a last entry that was cut short.
std::vector<Event> decode_journal(std::string_view bytes);

}  // namespace smcluster
