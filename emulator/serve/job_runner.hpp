#pragma once

#include <sys/types.h>

#include "launcher/support/child.hpp"

namespace smcluster::api {

/// One `smcluster run`, which reads its request from standard input. It is stopped if the thread
/// that made it ends, and so when the server dies.
class RunProcess {
 public:
  RunProcess(const Words& argv, const Environment& environment, const std::string& request);

  pid_t pid() const { return pid_; }
  /// Passes on all that the run prints but the hosts' logs, until the run ends. Returns its exit
  /// code and its standard error. The process stays a zombie, whose pid is safe to signal.
  Captured follow(const std::string& label);
  void reap() const;

 private:
  pid_t pid_ = 0;
  Fd output_;
  Fd errors_;
};

}  // namespace smcluster::api
