#include "emulator/serve/signal_watch.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/read.hpp>
#include <csignal>

#include "launcher/support/files.hpp"

namespace smcluster::api {
namespace {

int signal_inlet = -1;

void pass_signal_on(int number, siginfo_t* info, void* /*context*/) {
  const int errno_before = errno;
  // A terminal that closes tells its session's leader alone.
  const bool is_only_ours = number == SIGHUP && getsid(0) == getpid();
  const ReceivedSignal received{.number = number,
                                .from_terminal = info->si_code == SI_KERNEL && !is_only_ours};
  [[maybe_unused]] const ssize_t cannot_be_reported =
      write(signal_inlet, &received, sizeof received);
  errno = errno_before;
}

}  // namespace

SignalWatch::SignalWatch(boost::asio::io_context& loop,
                         std::function<void(ReceivedSignal)> on_signal)
    : pipe_(loop), on_signal_(std::move(on_signal)) {
  Pipe ends = make_pipe();
  pipe_.assign(ends.read.release());
  signal_inlet = ends.write.release();
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  action.sa_sigaction = pass_signal_on;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
  // Under nohup, a closed terminal must not stop the server.
  for (const int number : {SIGHUP, SIGTSTP}) {
    const bool is_ignored = std::signal(number, SIG_IGN) == SIG_IGN;
    if (!is_ignored) sigaction(number, &action, nullptr);
  }
  await_signal();
}

void SignalWatch::await_signal() {
  boost::asio::async_read(pipe_, boost::asio::buffer(&received_, sizeof received_),
                          [this](boost::system::error_code closed, size_t /*size*/) {
                            if (closed) return;
                            on_signal_(received_);
                            if (pipe_.is_open()) await_signal();
                          });
}

}  // namespace smcluster::api
