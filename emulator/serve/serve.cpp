#include "emulator/serve/serve.hpp"

#include <fmt/format.h>

#include <boost/asio/post.hpp>
#include <csignal>

#include "emulator/common/program.hpp"
#include "emulator/record/run_folder.hpp"
#include "emulator/serve/client_environment.hpp"
#include "emulator/serve/endpoint.hpp"
#include "emulator/serve/http_server.hpp"
#include "emulator/serve/signal_watch.hpp"
#include "emulator/serve/wrapped_command.hpp"

namespace smcluster::api {
namespace {

struct ServerFolders {
  fs::path runs;
  fs::path storage;
  fs::path state;
};

fs::path made_folder(const fs::path& folder) {
  fs::create_directories(folder);
  return fs::canonical(folder);
}

fs::path private_folder(const fs::path& folder) {
  fs::permissions(made_folder(folder), fs::perms::owner_all);
  return fs::canonical(folder);
}

ServerFolders make_folders(const std::string& runs, const std::string& storage) {
  ServerFolders folders{.runs = made_folder(runs.empty() ? default_runs_folder : runs)};
  // No job's name holds an underscore.
  folders.storage = storage.empty() ? private_folder(folders.runs / "_s3") : made_folder(storage);
  folders.state = private_folder(folders.runs / "_server");
  fs::create_directory(folders.storage / default_bucket);
  return folders;
}

RunClient::Settings run_settings(const Json& settings, const fs::path& storage,
                                 const Environment& environment) {
  Words flags{"--aws-credentials", "--storage", storage};
  append(flags, words_in(settings["run_flags"]));
  return {.program = text_member(settings, "program"), .flags = flags, .environment = environment};
}

class Server {
 public:
  explicit Server(const Json& settings)
      : folders_(make_folders(text_member(settings, "runs"), text_member(settings, "storage"))),
        signals_(loop_, [this](ReceivedSignal signal) { on_signal(signal); }),
        http_(loop_, settings["port"]),
        environment_(
            client_environment(process_environment(), folders_.state, http_.port(), credentials_)),
        jobs_({.runs = folders_.runs,
               .state = folders_.state / "jobs",
               .run = run_settings(settings, folders_.storage, environment_)}),
        s3_(folders_.storage, folders_.state / "uploads") {}

  int run(const Words& command) {
    if (command.empty()) {
      print(shell_commands(process_environment(), environment_));
      print(fmt::format("# Serving on port {} until Ctrl-C.\n", http_.port()));
    } else {
      command_.emplace(loop_, command, environment_, [this](int status) { finish(status); });
    }
    http_.start([this](Request& request) { return endpoint_.handle(request); });
    try {
      loop_.run();
    } catch (const std::exception&) {
      jobs_.close();
      throw;
    }
    return exit_status_;
  }

 private:
  void finish(int exit_status) {
    exit_status_ = exit_status;
    http_.close();
    jobs_.close();
    // The loop goes on hearing signals while the jobs take their grace periods.
    ending_ = std::async(std::launch::async, [this] {
      jobs_.wait_for_all();
      boost::asio::post(loop_, [this] { signals_.close(); });
    });
  }

  void on_signal(ReceivedSignal signal) {
    // The command may want the endpoint while it shuts down.
    const bool passes_on = command_ && !signal.from_terminal;
    if (passes_on) command_->send(signal.number);
    if (signal.number == SIGTSTP) {
      jobs_.pause_during(stop_until_continued);
      if (passes_on) command_->send(SIGCONT);
    } else if (ending_.valid()) {
      jobs_.close();
    } else if (!command_) {
      finish(128 + signal.number);
    }
  }

  const ServerFolders folders_;
  const Credentials credentials_{"SMCLUSTER" + random_token(11), random_token(40)};
  boost::asio::io_context loop_{1};
  SignalWatch signals_;
  HttpServer http_;
  const Environment environment_;
  JobStore jobs_;
  S3Service s3_;
  Endpoint endpoint_{credentials_, s3_, jobs_};
  std::optional<WrappedCommand> command_;
  int exit_status_ = exit_ok;
  std::future<void> ending_;
};

}  // namespace

int serve(const Words& arguments) {
  Server server(parse_json(arguments.at(1), "the settings"));
  return server.run({arguments.begin() + 2, arguments.end()});
}

}  // namespace smcluster::api
