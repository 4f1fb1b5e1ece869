#include "emulator/storage/artifacts.hpp"

#include <fcntl.h>

#include <map>
#include <set>

#include "emulator/common/file_tree.hpp"
#include "emulator/storage/provenance.hpp"

namespace smcluster {
namespace {

struct Winner {
  size_t host;
  mode_t type;
  off_t size;
};

/// Under loopback isolation, a link to /opt/ml/... is stored with the host's real folder in it.
void restore_link_target(const fs::path& link, const PathMap& paths) {
  const fs::path target = fs::read_symlink(link);
  if (!paths.is_own(target)) return;
  fs::remove(link);
  fs::create_symlink(paths.to_host(target), link);
}

bool is_same(const Winner& winner, const fs::path& kept, const struct stat& status,
             const fs::path& other, const CheckIn& check_in) {
  if (winner.type != (status.st_mode & S_IFMT)) return false;
  if (S_ISLNK(status.st_mode)) return fs::read_symlink(kept) == fs::read_symlink(other);
  return S_ISDIR(status.st_mode) ||
         (winner.size == status.st_size && same_bytes(kept, other, check_in));
}

}  // namespace

MergedTree merge_hosts(const std::vector<HostTree>& trees, const CheckIn& check_in) {
  MergedTree merged;
  std::map<std::string, Winner> winners;
  std::set<std::string> clashing_paths;
  std::set<size_t> clashing_hosts;
  const auto root_of = [&](size_t host) { return trees[host].root; };
  for (size_t host = 0; host < trees.size(); ++host) {
    const fs::path root = root_of(host);
    if (!fs::is_directory(root)) continue;
    walk(root, Links::keep, [&](const std::string& path, const struct stat& status, bool) {
      const mode_t type = status.st_mode & S_IFMT;
      if (type != S_IFREG && type != S_IFDIR && type != S_IFLNK) return false;
      if (type == S_IFLNK) restore_link_target(root / path, trees[host].paths);
      const auto [known, is_new] = winners.try_emplace(path, Winner{host, type, status.st_size});
      const Winner& winner = known->second;
      if (is_new || is_same(winner, root_of(winner.host) / path, status, root / path, check_in))
        return true;
      clashing_paths.insert(path);
      clashing_hosts.insert({winner.host, host});
      return false;
    });
  }
  for (const auto& [path, winner] : winners) {
    merged.members.push_back({path, root_of(winner.host) / path});
    merged.has_files = merged.has_files || winner.type != S_IFDIR;
    if (winner.type == S_IFREG) merged.bytes += static_cast<uint64_t>(winner.size);
  }
  merged.clashing_paths.assign(clashing_paths.begin(), clashing_paths.end());
  for (const size_t host : clashing_hosts) merged.clashing_hosts.push_back(trees[host].host);
  return merged;
}

bool same_bytes(const fs::path& a, const fs::path& b, const CheckIn& check_in) {
  constexpr size_t piece = size_t{1} << 18;
  const Fd first = open_file(a, O_RDONLY);
  const Fd second = open_file(b, O_RDONLY);
  while (true) {
    check_in();
    const std::string bytes = read_all(first.get(), a.c_str(), piece);
    if (bytes != read_all(second.get(), b.c_str(), piece)) return false;
    if (bytes.empty()) return true;
  }
}

bool is_replaceable(const fs::path& delivered) {
  struct stat root {};
  if (lstat(delivered.c_str(), &root) != 0) return true;
  if (!S_ISDIR(root.st_mode)) return is_marked_as_ours(root);
  bool all_ours = true;
  walk(delivered, Links::keep, [&](const std::string&, const struct stat& status, bool) {
    all_ours = all_ours && (S_ISDIR(status.st_mode) || is_marked_as_ours(status));
    return all_ours;
  });
  return all_ours;
}

void deliver(const fs::path& artifact, const fs::path& destination, const CheckIn& check_in) {
  if (!fs::is_directory(artifact)) {
    copy_atomically(artifact, destination);
    return mark_as_ours(destination);
  }
  std::vector<Member> members;
  walk(artifact, Links::keep, [&](const std::string& path, const struct stat&, bool) {
    members.push_back({path, artifact / path});
    return true;
  });
  // An earlier job's files must not mix with these, nor go before these are whole.
  const fs::path staged = temporary_beside(destination);
  try {
    copy_members(members, staged, check_in);
    for (const auto& member : members) mark_as_ours(staged / member.name);
    remove_tree(destination);
    fs::rename(staged, destination);
  } catch (...) {
    remove_tree(staged);
    throw;
  }
}

void copy_members(const std::vector<Member>& members, const fs::path& destination,
                  const CheckIn& check_in) {
  fs::create_directories(destination);
  for (const auto& [name, source] : members) {
    check_in();
    const fs::path target = destination / name;
    if (fs::is_symlink(source)) {
      fs::copy_symlink(source, target);
    } else if (fs::is_directory(source)) {
      fs::create_directories(target);
    } else {
      copy_atomically(source, target);
    }
  }
}

}  // namespace smcluster
