#include "emulator/supervise/lifecycle.hpp"

namespace smcluster {

Lifecycle::Lifecycle(size_t host_count, HostControl& control)
    : control_(control), states_(host_count, State::waiting), left_(host_count) {}

void Lifecycle::start(size_t host) {
  if (states_[host] != State::waiting) return;
  states_[host] = State::running;
  control_.start(host);
}

void Lifecycle::on_exit(size_t host, int exit_code) {
  states_[host] = State::ended;
  --left_;
  if (exit_code == 0 || is_stopping()) return;
  failed_host_ = host;
  stop(Ending::host_failed);
}

void Lifecycle::stop(Ending reason) {
  if (is_stopping()) {
    if (ending_ == Ending::interrupted || reason == Ending::broken) ending_ = reason;
    return;
  }
  ending_ = reason;
  for (size_t host = 0; host < states_.size(); ++host) {
    if (states_[host] == State::running) control_.terminate(host);
    if (states_[host] != State::waiting) continue;
    states_[host] = State::cancelled;
    control_.kill(host);
  }
  control_.start_grace_period();
}

void Lifecycle::kill_all() {
  for (size_t host = 0; host < states_.size(); ++host) {
    if (states_[host] == State::running) control_.kill(host);
  }
}

}  // namespace smcluster
