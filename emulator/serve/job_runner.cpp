#include "emulator/serve/job_runner.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "launcher/support/errors.hpp"

namespace smcluster::api {
namespace {

/// A request may hold secrets, so it never touches the disk.
Fd memory_file(const std::string& contents) {
  Fd file(checked(memfd_create("smcluster", MFD_CLOEXEC), "create a file in memory"));
  write_all(file.get(), contents, "a file in memory");
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

bool is_host_log(std::string_view line) {
  const size_t after_name = line.find_first_not_of(' ', line.find(' '));
  return after_name != std::string_view::npos && line[after_name] == '|' && !line.starts_with(' ');
}

}  // namespace

RunProcess::RunProcess(const Words& argv, const Environment& environment,
                       const std::string& request)
    : errors_(memory_file("")) {
  const Fd input = memory_file(request);
  Pipe output = make_pipe();
  const Words variables = to_assignments(environment);
  const auto words = c_array(argv);
  const auto envp = c_array(variables);
  const pid_t server = getpid();
  // posix_spawn cannot ask for a signal at the parent's death.
  pid_ = checked(fork(), "start a job");
  if (pid_ == 0) {
    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    setpgid(0, 0);
    dup2(input.get(), STDIN_FILENO);
    dup2(output.write.get(), STDOUT_FILENO);
    dup2(errors_.get(), STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    if (getppid() == server) execve(words[0], words.data(), envp.data());
    _exit(3);
  }
  output_ = std::move(output.read);
}

Captured RunProcess::follow(const std::string& label) {
  std::string pending;
  std::string piece(65536, '\0');
  while (const size_t size =
             read_some(output_.get(), piece.data(), piece.size(), "a job's output")) {
    std::string_view rest = pending.append(piece, 0, size);
    for (size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;
         rest.remove_prefix(end + 1)) {
      if (end > 0 && !is_host_log(rest.substr(0, end)))
        dprintf(STDERR_FILENO, "[%s] %.*s\n", label.c_str(), static_cast<int>(end), rest.data());
    }
    pending = std::string(rest);
  }
  siginfo_t end{};
  TEMP_FAILURE_RETRY(waitid(P_PID, static_cast<id_t>(pid_), &end, WEXITED | WNOWAIT));
  lseek(errors_.get(), 0, SEEK_SET);
  const std::string errors = read_all(errors_.get(), "a job's errors");
  return {end.si_status + (end.si_code == CLD_EXITED ? 0 : 128),
          std::string(trim(replace_all(errors, "smcluster: ", "")))};
}

void RunProcess::reap() const {
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

}  // namespace smcluster::api
