#pragma once

#include <boost/asio/posix/stream_descriptor.hpp>
#include <functional>

namespace smcluster::api {

struct ReceivedSignal {
  int number = 0;
  bool from_terminal = false;  ///< The command, in the same process group, then got it too.
};

/// Brings SIGINT, SIGTERM, SIGHUP and SIGTSTP to the loop. Asio's own set hides who sent them. One
/// for each process.
class SignalWatch {
 public:
  SignalWatch(boost::asio::io_context& loop, std::function<void(ReceivedSignal)> on_signal);
  void close() { pipe_.close(); }

 private:
  void await_signal();

  boost::asio::posix::stream_descriptor pipe_;
  std::function<void(ReceivedSignal)> on_signal_;
  ReceivedSignal received_;
};

}  // namespace smcluster::api
