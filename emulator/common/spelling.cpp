#include "emulator/common/spelling.hpp"

#include <map>
#include <numeric>

namespace smcluster {

size_t edit_distance(std::string_view a, std::string_view b) {
  constexpr size_t longest_name = 100;
  const std::string from = ascii_lower(a.substr(0, longest_name));
  const std::string to = ascii_lower(b.substr(0, longest_name));
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

Words nearest(std::string_view word, const Words& candidates, size_t count) {
  std::multimap<size_t, std::string> by_distance;
  for (const auto& candidate : candidates)
    by_distance.emplace(edit_distance(word, candidate), candidate);
  Words best;
  for (auto each = by_distance.begin(); each != by_distance.end() && best.size() < count; ++each)
    best.push_back(each->second);
  return best;
}

}  // namespace smcluster
