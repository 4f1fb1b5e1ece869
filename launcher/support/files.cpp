#include "launcher/support/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>

#include <array>
#include <memory>

#include "launcher/support/errors.hpp"

namespace smcluster {

Pipe make_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "create a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd open_file(const fs::path& path, int flags, mode_t mode) {
  return Fd(checked(open(path.c_str(), flags | O_CLOEXEC, mode), "open", path.c_str()));
}

size_t read_some(int descriptor, char* buffer, size_t size, const char* name) {
  return static_cast<size_t>(
      checked(TEMP_FAILURE_RETRY(read(descriptor, buffer, size)), "read", name));
}

std::string read_all(int descriptor, const char* name, size_t limit) {
  std::string bytes;
  std::array<char, 16384> buffer{};
  while (bytes.size() < limit) {
    const size_t wanted = std::min(buffer.size(), limit - bytes.size());
    const size_t count = read_some(descriptor, buffer.data(), wanted, name);
    if (count == 0) break;
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

std::string read_file(const fs::path& path, size_t limit) {
  return read_all(open_file(path, O_RDONLY).get(), path.c_str(), limit);
}

void write_all(int descriptor, std::string_view bytes, const char* name) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (count < 0 && errno == EAGAIN) {
      // Whoever shares an inherited descriptor may have made it non-blocking.
      pollfd writable{descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
      continue;
    }
    bytes.remove_prefix(static_cast<size_t>(checked(count, "write", name)));
  }
}

void write_file(const fs::path& path, std::string_view bytes, mode_t mode) {
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, mode).get(), bytes, path.c_str());
}

void append_file(const fs::path& path, std::string_view bytes) {
  write_all(open_file(path, O_WRONLY | O_CREAT | O_APPEND).get(), bytes, path.c_str());
}

Words names_at(int folder) {
  Words names;
  const auto close_stream = [](DIR* opened) { closedir(opened); };
  const std::unique_ptr<DIR, decltype(close_stream)> stream(
      fdopendir(fcntl(folder, F_DUPFD_CLOEXEC, 0)));
  while (const dirent* entry = stream ? readdir(stream.get()) : nullptr) {
    if (!is_one_of(entry->d_name, {".", ".."})) names.emplace_back(entry->d_name);
  }
  return names;
}

Words names_in(const fs::path& folder) {
  return names_at(Fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
}

bool is_present(const fs::path& path) {
  return access(path.c_str(), F_OK) == 0;
}

}  // namespace smcluster
