#include "emulator/storage/path_map.hpp"

#include <deque>

namespace smcluster {
namespace {

/// Linux's own limit.
constexpr int max_links = 40;

fs::path joined(const fs::path& folder, const fs::path& rest) {
  return rest.empty() ? folder : folder / rest;
}

}  // namespace

std::optional<fs::path> part_below(const fs::path& path, const fs::path& folder) {
  const std::string whole = path.lexically_normal();
  const std::string start = folder.lexically_normal() / "";
  if (!(whole + "/").starts_with(start)) return std::nullopt;
  return whole.substr(std::min(start.size(), whole.size()));
}

fs::path PathMap::to_machine(const fs::path& seen) const {
  for (const auto& folder : folders_) {
    const auto rest = part_below(seen, folder.seen_as);
    if (!rest) continue;
    fs::path real = joined(folder.real, *rest);
    std::error_code missing;
    if (!folder.is_layer || fs::exists(fs::symlink_status(real, missing))) return real;
  }
  return seen;
}

fs::path PathMap::to_host(const fs::path& real) const {
  for (const auto& folder : folders_) {
    if (const auto rest = part_below(real, folder.real)) return joined(folder.seen_as, *rest);
  }
  return real;
}

std::optional<fs::path> PathMap::resolve(const fs::path& seen) const {
  std::deque<fs::path> names(seen.begin(), seen.end());
  fs::path reached = "/";
  for (int links = 0; !names.empty();) {
    const fs::path name = std::move(names.front());
    names.pop_front();
    if (name.empty() || name == ".") continue;
    const fs::path next = name == ".." ? reached.parent_path() : reached / name;
    std::error_code no_link;
    // Under loopback isolation, links are stored with the real folder in them.
    const fs::path target = to_host(fs::read_symlink(to_machine(next), no_link));
    if (no_link) {
      reached = next;
      continue;
    }
    if (++links > max_links) return std::nullopt;
    names.insert(names.begin(), target.begin(), target.end());
  }
  return to_machine(reached);
}

}  // namespace smcluster
