#include "emulator/common/wrap_line.hpp"

namespace smcluster {

Words wrap_line(std::string_view line, size_t width) {
  Words parts;
  std::string indent;
  while (!line.empty()) {
    const size_t room = width - std::min(width, indent.size());
    size_t end = line.size() <= room ? line.size() : line.rfind(' ', room);
    const size_t first_word = line.find_first_not_of(' ');
    if (end == std::string_view::npos || end < first_word) end = line.find(' ', first_word);
    parts.push_back(indent + std::string(line.substr(0, end)));
    line = end < line.size() ? trim(line.substr(end), " ") : "";
    indent = "    ";
  }
  return parts;
}

}  // namespace smcluster
