#include "emulator/supervise/stall_watch.hpp"

#include <fmt/format.h>

#include <cmath>

namespace smcluster {

StallWatch::StallWatch(const Limits& limits, std::string& explanation, const Parts& parts)
    : limits_(limits), explanation_(explanation), parts_(parts) {}

void StallWatch::start() {
  Timers& timers = parts_.timers;
  last_progress_ = last_sample_ = timers.now();
  timers.after(limits_.max_runtime - timers.now(), [this] { time_out(); });
  timers.every(std::clamp(limits_.stall_after / 4, Duration(100), Duration(1000)),
               [this] { check(); });
}

void StallWatch::on_output() {
  last_progress_ = parts_.timers.now();
  had_output_ = true;
  is_explained_ = false;
}

Duration StallWatch::sample_quiet_time() {
  // Retrying with pauses, or an idle server's timers, use less of a core than this.
  constexpr double busy_share = 0.15;
  if (parts_.hosts.is_output_held()) on_output();
  const Duration now = parts_.timers.now();
  if (had_output_) {
    cpu_seconds_.reset();  // Reading /proc is for quiet times only.
  } else {
    const double used = parts_.hosts.cpu_seconds();
    const double window = in_seconds(now - last_sample_);
    if (cpu_seconds_ && std::abs(used - *cpu_seconds_) > busy_share * window) last_progress_ = now;
    cpu_seconds_ = used;
  }
  had_output_ = false;
  last_sample_ = now;
  return now - last_progress_;
}

void StallWatch::check() {
  const Duration quiet = sample_quiet_time();
  if (quiet < limits_.stall_after) {
    is_explained_ = false;
  } else if (!is_explained_ && !parts_.lifecycle.is_stopping()) {
    is_explained_ = true;
    explain(fmt::format("stalled for {:.0f} s", in_seconds(quiet)));
  }
}

void StallWatch::time_out() {
  if (parts_.lifecycle.is_stopping()) return;
  const Duration quiet = sample_quiet_time();
  if (quiet >= std::min(limits_.stall_after, limits_.max_runtime / 4)) {
    explain("stalled at the time limit");
  } else {
    explanation_.clear();
    parts_.screen.say("the time limit is reached");
  }
  parts_.lifecycle.stop(Ending::timed_out);
}

void StallWatch::explain(const std::string& lead) {
  explanation_ = explain_stall(parts_.hosts.activity());
  parts_.screen.tell_of_stall(lead + ": " + explanation_);
}

}  // namespace smcluster
