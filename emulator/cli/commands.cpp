#include "emulator/cli/commands.hpp"

#include <fmt/format.h>

#include "emulator/cluster/run.hpp"
#include "emulator/record/diff.hpp"
#include "emulator/record/record.hpp"
#include "emulator/record/report.hpp"

namespace smcluster {

void print(std::string_view text) {
  try {
    write_all(STDOUT_FILENO, text, "the output");
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::broken_pipe) throw;
  }
}

int show_command(const fs::path& run, bool json) {
  const Json record = read_record(run);
  print(json ? to_text(record, 2) + "\n" : format_report(record, Detail::full));
  return exit_ok;
}

int diff_command(const fs::path& first, const fs::path& second) {
  const Words lines = diff_records(read_record(first), read_record(second));
  print(lines.empty() ? "no differences\n" : join(lines, "\n") + "\n");
  return lines.empty() ? exit_ok : exit_failed;
}

int serve_command(const ServeCommand& command) {
  // A program of its own, so that `run` never loads its HTTP and crypto libraries.
  const Json settings = {{"program", fs::read_symlink("/proc/self/exe").string()},
                         {"storage", command.storage.string()},
                         {"runs", command.runs.string()},
                         {"port", command.port},
                         {"run_flags", command.run_flags}};
  Words argv{helpers_folder() / "smcluster-serve", to_text(settings)};
  append(argv, command.command);
  execv(argv[0].c_str(), c_array(argv).data());
  throw_errno("start " + argv[0]);
}

}  // namespace smcluster
