#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "launcher/support/fd.hpp"
#include "launcher/support/text.hpp"

namespace smcluster {

namespace fs = std::filesystem;

struct Pipe {
  Fd read;
  Fd write;
};

/// Every descriptor made here closes on exec.
Pipe make_pipe();
Fd open_file(const fs::path& path, int flags, mode_t mode = 0644);

/// Reads up to `size` bytes; 0 means the end.
size_t read_some(int descriptor, char* buffer, size_t size, const char* name);
std::string read_all(int descriptor, const char* name, size_t limit = std::string::npos);
std::string read_file(const fs::path& path, size_t limit = std::string::npos);

void write_all(int descriptor, std::string_view bytes, const char* name);
void write_file(const fs::path& path, std::string_view bytes, mode_t mode = 0644);
void append_file(const fs::path& path, std::string_view bytes);

/// The names in a folder; none if it cannot be read.
Words names_at(int folder);
Words names_in(const fs::path& folder);

/// False too where the path cannot be examined.
bool is_present(const fs::path& path);

}  // namespace smcluster
