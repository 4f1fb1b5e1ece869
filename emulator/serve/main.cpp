// smcluster-serve: what `smcluster serve` becomes. Its arguments are its settings as JSON, and
// then the command to run, if any.

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>

#include "emulator/common/program.hpp"
#include "emulator/record/run_folder.hpp"
#include "emulator/serve/client_environment.hpp"
#include "emulator/serve/endpoint.hpp"
#include "emulator/serve/listener.hpp"
#include "launcher/run/network.hpp"
#include "launcher/support/child.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster::api {
namespace {

struct Signal {
  int number;
  bool from_terminal;  ///< The command, in the same process group, then got it too.
};

/// Returns the descriptor from which each stop signal can be read.
int watch_signals() {
  static const Pipe signals = make_pipe();
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  action.sa_sigaction = [](int number, siginfo_t* info, void*) {
    const Signal received{number, info->si_code == SI_KERNEL};
    [[maybe_unused]] const ssize_t cannot_be_reported =
        write(signals.write.get(), &received, sizeof received);
  };
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
  if (signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  return signals.read.get();
}

int serve_until_done(Listener& listener, const Handler& handler, int signals, Child* command) {
  while (true) {
    const size_t ready = wait_for_any(
        {signals, command != nullptr ? command->exit_event() : -1, listener.descriptor()});
    if (ready == 2) {
      listener.accept(handler);
      continue;
    }
    Signal received{};
    if (ready == 0) checked(read(signals, &received, sizeof received), "read a signal");
    if (command == nullptr) return 128 + received.number;
    if (ready == 1) return command->wait();
    // The command may want the endpoint while it shuts down.
    if (!received.from_terminal) command->send(received.number);
  }
}

int serve(const Words& arguments) {
  const Json settings = parse_json(arguments.at(1), "the settings");
  const Words command(arguments.begin() + 2, arguments.end());
  const auto folder_or = [&](const char* key, const fs::path& fallback) {
    const fs::path folder =
        text_member(settings, key).empty() ? fallback : fs::path(text_member(settings, key));
    fs::create_directories(folder);
    return fs::canonical(folder);
  };
  // No job's name holds an underscore.
  const fs::path runs = folder_or("runs", default_runs_folder);
  const fs::path storage = folder_or("storage", runs / "_s3");
  const fs::path state = folder_or("", runs / "_server");
  fs::permissions(state, fs::perms::owner_all);
  if (text_member(settings, "storage").empty()) fs::permissions(storage, fs::perms::owner_all);
  fs::create_directory(storage / default_bucket);

  const int signals = watch_signals();
  Listener listener(settings["port"]);
  const Credentials credentials{"SMCLUSTER" + random_token(11), random_token(40)};
  const Environment environment =
      client_environment(process_environment(), state, listener.port(), credentials);
  Words run_command{settings["program"], "run",       "/dev/stdin",
                    "--aws-credentials", "--storage", storage};
  append(run_command, settings["run_flags"]);
  JobStore jobs({runs, state / "jobs", run_command, environment});
  S3Service s3(storage, state / "uploads");
  Endpoint endpoint(credentials, s3, jobs);
  const Handler handler = [&](Request& request) { return endpoint.handle(request); };

  std::optional<Child> child;
  if (command.empty()) {
    print(shell_commands(process_environment(), environment));
    print(fmt::format("# Serving on port {} until Ctrl-C.\n", listener.port()));
  } else if (!has_text(command[0], "/") && find_program(environment, {command[0]}).empty()) {
    throw InputError("serve: there is no program " + command[0] + " on PATH");
  } else {
    child.emplace(Command{command, environment});
  }
  const int status = serve_until_done(listener, handler, signals, child ? &*child : nullptr);
  listener.close_connections();
  return status;
}

}  // namespace
}  // namespace smcluster::api

int main(int count, char** arguments) {
  return smcluster::run_program(count, arguments, smcluster::api::serve);
}
