#pragma once

#include "emulator/host/init.hpp"

namespace smcluster {

/// A new init, which is a child of the process that asked for it.
struct ForkedInit {
  pid_t pid = 0;
  Fd control;  ///< Takes Orders, and gives the init's messages.
  Fd output;
};

/// A process with one thread, from which every init is forked.
///
/// An init needs a raw clone(2) for its PID namespace, and goes on to allocate. In a process with
/// other threads, as the supervisor is by its second attempt, it could inherit a held lock.
class InitForker {
 public:
  /// What the process needs, all of which it sees as it is now.
  struct Setup {
    const std::vector<HostSpec>& hosts;
    const Isolation& isolation;
    HostSlot* slots;
    int keeper;
    rlimit open_files;
  };

  /// Call before any thread starts.
  explicit InitForker(const Setup& setup);
  InitForker(const InitForker&) = delete;
  InitForker& operator=(const InitForker&) = delete;
  ~InitForker();

  /// `network` is the attempt's Network::descriptor.
  ForkedInit fork_init(size_t host, int network) const;
  /// Lets the process end meanwhile, so that the destructor need not wait for it.
  void dismiss() { socket_.reset(); }

 private:
  Fd socket_;
  pid_t process_ = 0;
};

}  // namespace smcluster
