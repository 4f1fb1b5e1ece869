#include "launcher/support/child.hpp"

#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "launcher/support/errors.hpp"

namespace smcluster {

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

Child::Child(const Command& command) {
  const std::string& name = command.argv.at(0);
  const fs::path program =
      has_text(name, "/") ? fs::path(name) : find_program(command.environment, {name});
  const Words variables = to_assignments(command.environment);
  const auto argv = c_array(command.argv);
  const auto envp = c_array(variables);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (command.output >= 0) posix_spawn_file_actions_adddup2(&actions, command.output, 1);
  if (command.errors >= 0) posix_spawn_file_actions_adddup2(&actions, command.errors, 2);
  if (!command.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());
  }
  const int error =
      posix_spawn(&pid_, program.c_str(), &actions, nullptr, argv.data(), envp.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + name);
  exit_event_ = Fd(static_cast<int>(checked(syscall(SYS_pidfd_open, pid_, 0), "watch", argv[0])));
}

Child::~Child() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  wait();
}

void Child::send(int signal) const {
  kill(pid_, signal);
}

int Child::wait() {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = 0;
  return exit_code_of(status);
}

Captured capture(Command command) {
  Pipe pipe = make_pipe();
  command.output = pipe.write.get();
  Child child(command);
  pipe.write.reset();
  std::string output = read_all(pipe.read.get(), command.argv[0].c_str());
  return {child.wait(), std::move(output)};
}

}  // namespace smcluster
