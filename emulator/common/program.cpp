#include "emulator/common/program.hpp"

#include <fcntl.h>

#include <csignal>
#include <cstdio>

#include "launcher/support/errors.hpp"
#include "launcher/support/files.hpp"

namespace smcluster {

ExitStatus exit_status_for(const std::exception& error) {
  return dynamic_cast<const InputError*>(&error) != nullptr ? exit_bad_input : exit_machine;
}

void print(std::string_view text) {
  try {
    write_all(STDOUT_FILENO, text, "the output");
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::broken_pipe) throw;
  }
}

void stop_until_continued() {
  // At a terminal with no shell to continue this process, the kernel rightly ignores SIGTSTP.
  // Without a terminal it would too, but then a program sent the signal, and means it.
  const bool has_terminal = static_cast<bool>(Fd(open("/dev/tty", O_RDONLY | O_CLOEXEC)));
  const struct sigaction by_default {};
  struct sigaction handler {};
  sigaction(SIGTSTP, &by_default, &handler);
  raise(has_terminal ? SIGTSTP : SIGSTOP);
  sigaction(SIGTSTP, &handler, nullptr);
}

int run_program(int count, char** arguments, int (*body)(const Words& arguments)) noexcept {
  // With a standard descriptor closed, the next file opened would take its place.
  for (int standard = 0; standard < 3; ++standard) {
    if (fcntl(standard, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  signal(SIGCHLD, SIG_DFL);  // An inherited "ignore" would lose children's exit codes.
  for (const int becomes_errno : {SIGPIPE, SIGXFSZ}) signal(becomes_errno, [](int) {});
  try {
    return body(Words(arguments, arguments + count));
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "smcluster: %s\n", error.what());
    return exit_status_for(error);
  }
}

}  // namespace smcluster
