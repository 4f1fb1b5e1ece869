#pragma once

#include <memory>

#include "emulator/record/run_event.hpp"
#include "launcher/support/environment.hpp"

namespace smcluster {

/// One `smcluster run` as a child process, read through its events. It is stopped if the thread
/// that made it ends, and so when this process dies.
class RunClient {
 public:
  struct Settings {
    fs::path program;                ///< smcluster.
    std::string job = "/dev/stdin";  ///< A file or a script, in place of the request.
    Words flags;
    Environment environment;
  };

  /// `request` is the job file's text.
  RunClient(const Settings& settings, const std::string& request);
  /// Kills a run that nobody waited for.
  ~RunClient();

  /// Waits for it. None once the run has said all.
  std::optional<RunEvent> next_event();
  /// Call after the last event. Returns the run's exit status.
  int wait();

  // Any thread may call these, also after the run's end.
  void stop();
  /// Returns once the run and its hosts stand still.
  void pause();
  void resume();

 private:
  struct Handles;
  void send(int signal);

  std::unique_ptr<Handles> handles_;
};

}  // namespace smcluster
