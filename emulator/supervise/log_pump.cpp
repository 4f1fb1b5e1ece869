#include "emulator/supervise/log_pump.hpp"

namespace smcluster {

LogPump::LogPump(const RunPlan& plan, Screen& screen, OutputFlow& flow,
                 const LineObserver& observer)
    : screen_(screen), flow_(flow) {
  const size_t width = plan.hosts.back().name.size();
  logs_.reserve(plan.hosts.size());
  for (const auto& host : plan.hosts) {
    logs_.emplace_back(plan.out.log_of(host.name), screen.prefix(host.name, host.index, width),
                       plan.secrets, screen, observer);
  }
}

bool LogPump::holds_back(size_t host) {
  if (screen_.has_room()) return false;
  if (held_.empty()) flow_.await_room();
  if (!has_item(held_, host)) held_.push_back(host);
  return true;
}

void LogPump::release() {
  for (const size_t host : std::exchange(held_, {})) flow_.resume_output(host);
}

void LogPump::finish(size_t host) {
  std::erase(held_, host);
  logs_[host].finish();
}

}  // namespace smcluster
