#pragma once

#include <sys/types.h>

#include "emulator/plan/machine_facts.hpp"
#include "emulator/supervise/run_clock.hpp"

namespace smcluster {

struct Endpoint {
  size_t host = 0;
  uint16_t port = 0;
};

/// What one host is doing at a moment.
struct HostActivity {
  std::string name;
  bool started = false;
  std::optional<int> exit_code;
  Duration ended_after{};
  std::optional<size_t> unresolved_peer;
  std::optional<Endpoint> last_contact;
  std::vector<uint16_t> listening;
  std::vector<Endpoint> connected;  ///< The other ends of its connections.
};

/// Who waits for whom, in a sentence. Pure.
std::string explain_stall(const std::vector<HostActivity>& hosts);

/// Adds the TCP sockets that /proc shows in a process's network namespace to their hosts.
void read_sockets(pid_t process, size_t own_host, const IsolationTraits& isolation,
                  std::vector<HostActivity>& hosts);

/// Tells quiet work from waiting, by the hosts' use of the processor.
class ProgressWatch {
 public:
  using Moment = RunClock::time_point;

  void on_output() { last_output_ = last_progress_ = RunClock::now(); }
  /// Call regularly. Returns how long there has been neither output nor work.
  Duration sample(const std::vector<pid_t>& inits);

 private:
  Moment last_output_ = RunClock::now();
  Moment last_progress_ = last_output_;
  Moment last_sample_ = last_output_;
  std::optional<double> cpu_seconds_ = 0;
};

}  // namespace smcluster
