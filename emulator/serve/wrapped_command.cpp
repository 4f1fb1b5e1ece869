#include "emulator/serve/wrapped_command.hpp"

#include <csignal>

#include "emulator/common/boost_process.hpp"
#include "launcher/support/child.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster::api {
namespace {

/// For Boost.Process, which would close them: `<(...)` and make's job server need them.
struct KeepDescriptors {
  static boost::system::error_code on_setup(auto& launcher, const auto&... /*command*/) {
    for (const auto& number : names_in("/proc/self/fd"))
      launcher.fd_whitelist.push_back(std::stoi(number));
    return {};
  }
};

bp::process launch_command(boost::asio::io_context& loop, const Words& command,
                           const Environment& environment) {
  const std::string& name = command[0];
  const std::string program =
      has_text(name, "/") ? name : find_program(environment, {name}).string();
  if (program.empty()) throw InputError("serve: there is no program " + name + " on PATH");
  try {
    return bp::process(loop, program, Words(command.begin() + 1, command.end()),
                       WithEnvironment(environment), KeepDescriptors());
  } catch (const boost::system::system_error& error) {
    throw InputError("serve: cannot start " + name + ": " + error.code().message());
  }
}

}  // namespace

struct WrappedCommand::Handle {
  bp::process process;
  bool has_ended = false;
};

WrappedCommand::WrappedCommand(boost::asio::io_context& loop, const Words& command,
                               const Environment& environment, std::function<void(int)> on_exit)
    : handle_(new Handle{.process = launch_command(loop, command, environment)}) {
  handle_->process.async_wait([this, on_exit = std::move(on_exit)](boost::system::error_code error,
                                                                   int /*code_or_signal*/) {
    if (error) throw std::system_error(error, "cannot wait for the command");
    handle_->has_ended = true;
    on_exit(exit_code_of(handle_->process.native_exit_code()));
  });
}

WrappedCommand::~WrappedCommand() = default;

void WrappedCommand::send(int signal) const {
  if (!handle_->has_ended) kill(handle_->process.id(), signal);
}

}  // namespace smcluster::api
