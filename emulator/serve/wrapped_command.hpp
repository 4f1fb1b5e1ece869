#pragma once

#include <boost/asio/io_context.hpp>
#include <functional>
#include <memory>

#include "launcher/support/environment.hpp"

namespace smcluster::api {

/// The command after `serve --`. It has the caller's terminal and descriptors.
class WrappedCommand {
 public:
  /// Call before any thread starts. `on_exit` runs on the loop, with the status that a shell would
  /// give. Throws InputError if there is no such program.
  WrappedCommand(boost::asio::io_context& loop, const Words& command,
                 const Environment& environment, std::function<void(int)> on_exit);
  ~WrappedCommand();

  void send(int signal) const;

 private:
  struct Handle;
  std::unique_ptr<Handle> handle_;
};

}  // namespace smcluster::api
