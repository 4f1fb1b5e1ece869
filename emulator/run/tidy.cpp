#include "emulator/run/tidy.hpp"

namespace smcluster {
namespace {

/// Secrets in larger files are the script's own artifacts, and must stay as they are.
void mask_files(const fs::path& folder, const Secrets& secrets) {
  constexpr off_t max_size = 4 << 20;
  if (fs::is_symlink(folder)) return;
  unlock_tree(folder, S_IRWXU);
  walk(folder, Links::keep, [&](const std::string& name, const struct stat& status, bool) {
    const fs::path path = folder / name;
    if (S_ISREG(status.st_mode) && status.st_size <= max_size && access(path.c_str(), R_OK) == 0) {
      const std::string text = read_file(path);
      const std::string masked = secrets.masked(text);
      if (masked != text) write_atomically(path, masked, status.st_mode & 0777);
    }
    return name != "data" || folder.filename() != "output";
  });
}

void tidy_host(const fs::path& host, const RunPlan& plan) {
  const fs::path data = host / "input/data";
  // A script may have put a link to the user's own files there.
  if (fs::is_symlink(host)) return;
  if (!fs::is_symlink(host / "input") && !fs::is_symlink(data)) {
    for (const auto& channel : names_in(data)) remove_tree(data / channel);
  }
  remove_unchanged_source(plan.inputs->source, host / "code");
  if (plan.secrets.empty()) return;
  for (const char* folder : {"input", "output", "code"}) mask_files(host / folder, plan.secrets);
}

}  // namespace

void tidy_run(const RunPlan& plan) {
  std::vector<fs::path> attempts{plan.out.hosts()};
  for (const auto& number : names_in(plan.out.attempts()))
    attempts.push_back(plan.out.attempts() / number);
  for (const auto& hosts : attempts) {
    for (const auto& name : names_in(hosts)) tidy_host(hosts / name, plan);
  }
}

}  // namespace smcluster
