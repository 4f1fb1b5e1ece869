#include "emulator/plan/starter.hpp"

#include <fmt/format.h>

namespace smcluster {
namespace {

Words split_launcher(const std::string& text, const Environment& caller) {
  try {
    return split_like_dash(text, caller, {}).words;
  } catch (const ShellRefusal& refusal) {
    throw InputError(
        fmt::format("--launcher holds {}, and no shell runs it. Put single quotes around that "
                    "part, or move the commands into a script.",
                    refusal.what()));
  }
}

}  // namespace

Starter choose_starter(const Job& job, const RunOptions& options, const Environment& caller) {
  if (job.has_own_command()) return {Starter::Kind::container_entrypoint, job.command};
  if (options.launcher.empty()) return {};
  const Words command = split_launcher(options.launcher, caller);
  if (command.empty()) throw InputError("--launcher names no program; give one, such as train");
  return {Starter::Kind::other_launcher, command};
}

bool starts_python(const Job& job, const RunOptions& options, const Source& source) {
  if (options.dry_run) return false;
  if (job.has_own_command()) return has_text(job.command[0], "python");
  if (!options.launcher.empty()) return has_text(options.launcher, "python");
  return entry_kind(job.entry_point(), source.has("setup.py")) != EntryKind::command;
}

}  // namespace smcluster
