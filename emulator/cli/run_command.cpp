#include <fcntl.h>
#include <fmt/format.h>

#include "emulator/cli/commands.hpp"
#include "emulator/cluster/run_job.hpp"
#include "emulator/record/junit.hpp"
#include "emulator/record/record.hpp"
#include "emulator/record/report.hpp"
#include "emulator/record/secrets.hpp"
#include "emulator/storage/locations.hpp"

namespace smcluster {
namespace {

/// Reads the file before the run, so that a mistake in it costs no time and loses nothing.
Json prepare_expectation(const RunCommand& command) {
  if (command.expect.empty()) return Json::object();
  if (command.update && (!is_present(command.expect) || fs::is_empty(command.expect)))
    return Json::object();
  if (!is_present(command.expect))
    throw InputError(command.expect.string() +
                     " does not exist; add --update to write it from this run");
  return read_expectation(command.expect);
}

Verdict verdict_on_warnings(const Json& summary) {
  Verdict verdict{"--strict"};
  for (const Json& finding : summary["findings"]) {
    if (finding["severity"] == "warning")
      verdict.differences.push_back("--strict forbids the warning " + text_member(finding, "id"));
  }
  return verdict;
}

std::vector<Verdict> judge(const RunCommand& command, Json expected, const RunResult& result,
                           Console& console) {
  std::vector<Verdict> verdicts;
  if (command.expect.empty() || result.signal != 0 || !result.machine_error.empty()) {
    verdicts = check_expectation(Json::object(), result.summary);
  } else {
    const Json record = read_record(result.folder);
    if (command.update) {
      expected = expectation_from(record);
      write_atomically(fs::weakly_canonical(fs::absolute(command.expect)),
                       to_text(expected, 2) + "\n");
      console.write("Wrote " + command.expect.string() + "\n");
    }
    verdicts = check_expectation(expected, record);
  }
  if (command.strict) verdicts.push_back(verdict_on_warnings(result.summary));
  return verdicts;
}

void print_record(const fs::path& file) {
  const Fd record = open_file(file, O_RDONLY);
  for (std::string piece; !(piece = read_all(record.get(), file.c_str(), megabyte)).empty();)
    print(piece);
}

std::string replay_line(const RunCommand& command, const Job& job) {
  Secrets secrets;
  secrets.add_from(job);
  Words words;
  for (const auto& word : command.typed) words.push_back(secrets.masked(word));
  words[0] = "smcluster";
  return "Replay with: " + shell_join(words) + "\n";
}

int conclude(const RunCommand& command, const Job& job, const Json& expected,
             const RunResult& result, Console& console) {
  console.write("\n" + format_report(result.summary, Detail::brief));
  const std::vector<Verdict> verdicts = judge(command, expected, result, console);
  bool passed = true;
  for (const auto& verdict : verdicts) {
    passed = passed && verdict.differences.empty();
    // Without a file, the verdict on the status only repeats the report.
    if (command.expect.empty() && verdict.name == "status") continue;
    for (const auto& difference : verdict.differences)
      console.write("Not as expected: " + difference + "\n");
  }
  if (passed && !command.expect.empty() && !command.update)
    console.write("As expected in " + command.expect.string() + "\n");
  if (!passed && (command.options.seed || !command.options.faults.empty()))
    console.write(replay_line(command, job));
  const fs::path here = fs::current_path();
  console.write(fmt::format(
      "Run folder: {}\n",
      (is_inside(result.folder, here) ? result.folder.lexically_relative(here) : result.folder)
          .string()));

  if (!command.junit.empty()) {
    const auto status = std::find_if(verdicts.begin(), verdicts.end(),
                                     [](const Verdict& each) { return each.name == "status"; });
    write_atomically(command.junit,
                     format_junit(result.summary, verdicts, status->differences.empty()));
  }
  if (command.json) print_record(result.folder / "record.json");
  if (result.signal != 0) return 128 + result.signal;
  if (!result.machine_error.empty()) throw std::runtime_error(result.machine_error);
  return passed ? exit_ok : exit_failed;
}

}  // namespace

int run_command(const RunCommand& command) {
  const ComposedJob composed = compose_job(command.job);
  if (command.print_job) {
    print(composed.request);
    return exit_ok;
  }
  const Json expected = prepare_expectation(command);
  if (fs::is_directory(command.junit))
    throw InputError("--junit " + command.junit.string() + " is a folder; name a file in it");
  RunOptions options = command.options;
  options.logs_to_stderr = command.json;
  if (command.check) {
    check_job(composed, options);
    return exit_ok;
  }
  return run_job(composed, options, [&](const RunResult& result, Console& console) {
    return conclude(command, composed.job, expected, result, console);
  });
}

}  // namespace smcluster
