#include "emulator/serve/news.hpp"

#include "emulator/record/run_folder.hpp"
#include "emulator/serve/job_description.hpp"

namespace smcluster::api {
namespace {

/// Logs announce nothing. This also keeps a talkative job from having its client read without
/// pause.
constexpr Duration log_interval{50};

uintmax_t size_of_logs(const fs::path& run) {
  const fs::path logs = RunLayout{run}.logs();
  uintmax_t size = 0;
  for (const auto& name : names_in(logs)) size += fs::file_size(logs / name);
  return size;
}

}  // namespace

Json wait_for_news(JobStore& jobs, const Json& input) {
  const std::string name = text_member(input, "TrainingJobName");
  const std::string about = text_member(input, "About");
  const Json& seconds = member(input, "Seconds");
  const std::chrono::duration<double> patience(
      seconds.is_number() ? std::clamp(seconds.get<double>(), 0.0, 1.0) : 1.0);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (bool has_paused = false;; has_paused = true) {
    const uint64_t version = jobs.version();
    const Json job = jobs.describe(name);
    if (has_ended(job)) return {{"State", "ended"}, {"IsNews", true}};
    std::string state = about == "end" ? "" : text_member(job, "SecondaryStatus");
    if (about == "logs") state += std::to_string(size_of_logs(jobs.run_folder(name)));
    const bool is_news = state != text_member(input, "Seen");
    if ((is_news && has_paused) || std::chrono::steady_clock::now() >= deadline)
      return {{"State", state}, {"IsNews", is_news}};
    jobs.wait_for_change(version, log_interval);
  }
}

}  // namespace smcluster::api
