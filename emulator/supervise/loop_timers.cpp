#include "emulator/supervise/loop_timers.hpp"

namespace smcluster {

LoopTimers::LoopTimers(boost::asio::io_context& loop, Duration earlier,
                       std::function<void(const Work&)> guard)
    : loop_(loop), earlier_(earlier), guard_(std::move(guard)) {}

void LoopTimers::start() {
  started_ = RunClock::now();
}

void LoopTimers::stop() {
  is_stopped_ = true;
  pending_.clear();
}

Duration LoopTimers::now() const {
  if (!started_) return earlier_;
  return earlier_ + std::chrono::duration_cast<Duration>(RunClock::now() - *started_);
}

void LoopTimers::after(Duration delay, Work work) {
  if (is_stopped_) return;
  const auto timer = pending_.emplace(pending_.end(), loop_, delay);
  timer->async_wait([this, timer, work = std::move(work)](boost::system::error_code cancelled) {
    if (cancelled || is_stopped_) return;
    pending_.erase(timer);
    guard_(work);
  });
}

}  // namespace smcluster
