#pragma once

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/io_context.hpp>
#include <list>

#include "emulator/supervise/run_clock.hpp"
#include "emulator/supervise/timers.hpp"

namespace smcluster {

/// One attempt's timers, on the supervisor's loop.
class LoopTimers final : public Timers {
 public:
  /// `earlier` is the time of the attempts before. All work is run through `guard`.
  LoopTimers(boost::asio::io_context& loop, Duration earlier,
             std::function<void(const Work&)> guard);

  /// The clock stands still until then.
  void start();
  /// No more work runs.
  void stop();

  Duration now() const override;
  void after(Duration delay, Work work) override;

 private:
  boost::asio::io_context& loop_;
  Duration earlier_;
  std::function<void(const Work&)> guard_;
  std::optional<RunClock::time_point> started_;
  std::list<boost::asio::basic_waitable_timer<RunClock>> pending_;
  bool is_stopped_ = false;
};

}  // namespace smcluster
