#include "launcher/contract/journal.hpp"

#include <array>

namespace smcluster {
namespace {

bool take_field(std::string_view& bytes, std::string& field) {
  const size_t end = bytes.find('\0');
  if (end == std::string_view::npos) return false;
  field = bytes.substr(0, end);
  bytes.remove_prefix(end + 1);
  return true;
}

bool take_event(std::string_view& bytes, Event& event) {
  if (!take_field(bytes, event.type)) return false;
  const std::array lists{&event.details, &event.argv, &event.environment};
  size_t total = 0;
  for (Words* list : lists) {
    std::string field;
    if (!take_field(bytes, field)) return false;
    const auto count = parse_number<unsigned>(field);
    if (!count) return false;
    total += *count;
    if (total > bytes.size()) return false;
    list->resize(*count);
  }
  for (Words* list : lists) {
    for (auto& word : *list) {
      if (!take_field(bytes, word)) return false;
    }
  }
  return true;
}

}  // namespace

std::string encode(const Event& event) {
  std::string bytes = event.type + '\0';
  const std::array lists{&event.details, &event.argv, &event.environment};
  for (const Words* list : lists) bytes += std::to_string(list->size()) + '\0';
  for (const Words* list : lists) {
    for (const auto& word : *list) bytes.append(word).push_back('\0');
  }
  return bytes;
}

std::vector<Event> decode_journal(std::string_view bytes) {
  std::vector<Event> events;
  for (Event event; take_event(bytes, event); event = {}) events.push_back(std::move(event));
  return events;
}

}  // namespace smcluster
