#include <elf.h>

#include <cstring>

#include "emulator/host/reachable.hpp"

namespace smcluster {
namespace {

template <typename Header>
Header header_at(std::string_view bytes, uint64_t offset) {
  Header header{};
  if (offset < bytes.size() && bytes.size() - offset >= sizeof header) {
    std::memcpy(&header, bytes.data() + offset, sizeof header);
  }
  return header;
}

std::string judge_elf(std::string_view start) {
  const auto file = header_at<Elf64_Ehdr>(start, 0);
  if (file.e_ident[EI_CLASS] != ELFCLASS64) return "is a 32-bit program";
  std::string_view loader;
  for (uint64_t i = 0; i < file.e_phnum; ++i) {
    const auto part = header_at<Elf64_Phdr>(start, file.e_phoff + i * file.e_phentsize);
    if (part.p_offset >= start.size()) {
      if (part.p_type == PT_INTERP) return {};  // Moved by patchelf, which only glibc builds get.
      continue;
    }
    const std::string_view text = start.substr(part.p_offset, part.p_filesz);
    if (part.p_type == PT_INTERP) loader = text;
    if (part.p_type == PT_NOTE && has_text(text, std::string_view("\4\0\0\0Go\0\0", 8))) {
      return "is a Go program, which bypasses libc";
    }
  }
  if (loader.empty()) return "is statically linked";
  return has_text(loader, "musl") ? "uses musl instead of glibc" : "";
}

std::string start_of(const fs::path& program) {
  return fs::is_regular_file(program) && access(program.c_str(), R_OK) == 0
             ? read_file(program, 8192)
             : "";
}

}  // namespace

std::string why_unreachable(const fs::path& program) {
  const std::string start = start_of(program);
  if (start.starts_with(ELFMAG)) return judge_elf(start);
  if (!start.starts_with("#!")) return {};
  const Words line = split(start.substr(0, start.find('\n')).substr(2), " \t\r");
  const std::string interpreter = line.empty() ? "" : start_of(line[0]);
  const std::string reason = interpreter.starts_with(ELFMAG) ? judge_elf(interpreter) : "";
  return reason.empty() ? "" : "runs under " + line[0] + ", which " + reason;
}

}  // namespace smcluster
