#include "emulator/supervise/checkpoint_uploader.hpp"

#include "emulator/common/signal_block.hpp"
#include "emulator/host/processes.hpp"

namespace smcluster {
namespace {

using namespace std::chrono_literals;

constexpr auto round_interval = 450ms;
/// Death closes files too, and the supervisor learns of it a moment later.
constexpr auto time_to_learn_of_a_death = 50ms;

}  // namespace

CheckpointUploader::CheckpointUploader(const fs::path& store, const StoreVersions& stored,
                                       fs::path folder, std::vector<Host> hosts, Done done)
    : folder_(std::move(folder)), hosts_(std::move(hosts)), running_(hosts_.size(), true) {
  for (const auto& host : hosts_)
    syncs_.emplace_back(store, stored, take_snapshot(host.paths, folder_));
  const SignalBlock block;  // Signals are for the supervisor's own thread.
  thread_ = std::thread([this, done = std::move(done)] {
    try {
      work();
      done("");
    } catch (const std::exception& error) {
      done(error.what());
    }
  });
}

CheckpointUploader::~CheckpointUploader() {
  cancel();
  finish();
  thread_.join();
}

void CheckpointUploader::on_grace_over(size_t host) {
  if (!is_running(host)) return;
  CheckpointSnapshot snapshot = take_snapshot(hosts_[host].paths, folder_);
  snapshot.note_writers(files_open_for_writing({hosts_[host].init}));
  retire(host, LastSync{host, std::move(snapshot)});
}

void CheckpointUploader::on_killed(size_t host) {
  retire(host, std::nullopt);
}

void CheckpointUploader::on_ended(size_t host) {
  retire(host, LastSync{host, std::nullopt});
}

void CheckpointUploader::finish() {
  const std::lock_guard lock(mutex_);
  finishing_ = true;
  changed_.notify_one();
}

bool CheckpointUploader::is_running(size_t host) {
  const std::lock_guard lock(mutex_);
  return running_[host];
}

void CheckpointUploader::retire(size_t host, std::optional<LastSync> last) {
  const std::lock_guard lock(mutex_);
  if (running_[host] && last) waiting_.push_back(std::move(*last));
  running_[host] = false;
  changed_.notify_one();
}

void CheckpointUploader::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, round_interval, [&] { return finishing_ || !waiting_.empty(); });
    std::deque<LastSync> taken = std::exchange(waiting_, {});
    const bool finishing = finishing_;
    lock.unlock();
    for (auto& last : taken) sync_last(std::move(last));
    if (finishing) return retry_blocked();
    if (taken.empty()) sync_running_hosts();
  }
}

void CheckpointUploader::sync_running_hosts() {
  std::map<size_t, CheckpointSnapshot> news;
  std::vector<pid_t> inits;
  for (size_t host = 0; host < hosts_.size(); ++host) {
    if (!is_running(host)) continue;
    CheckpointSnapshot snapshot = take_snapshot(hosts_[host].paths, folder_);
    if (!syncs_[host].has_news(snapshot)) continue;
    news.emplace(host, std::move(snapshot));
    inits.push_back(hosts_[host].init);
  }
  if (news.empty()) return;
  const std::set<FileId> open = files_open_for_writing(inits);
  std::this_thread::sleep_for(time_to_learn_of_a_death);
  std::erase_if(news, [&](const auto& entry) { return !is_running(entry.first); });
  for (auto& [host, snapshot] : news) {
    snapshot.note_writers(open);
    apply(host, snapshot);
  }
}

void CheckpointUploader::sync_last(LastSync last) {
  const PathMap& paths = hosts_[last.host].paths;
  if (!last.snapshot) {
    const auto real = paths.resolve(folder_);
    // AWS's agent is root, and reads whatever permissions the script left.
    if (real && paths.is_own(*real)) unlock_tree(*real, S_IRUSR | S_IXUSR);
    last.snapshot = take_snapshot(paths, folder_);
  }
  if (!apply(last.host, *last.snapshot).empty()) blocked_.push_back(std::move(last));
}

/// The host whose file was in the way may have removed it since.
void CheckpointUploader::retry_blocked() {
  for (const auto& last : blocked_) {
    const Words keys = apply(last.host, *last.snapshot);
    if (keys.empty()) continue;
    throw std::runtime_error(
        "cannot store the checkpoint " + keys[0] +
        ": hosts use one name for a file and for a folder, which S3 allows and "
        "a local store cannot hold. Each version is in the run's hosts/.");
  }
}

Words CheckpointUploader::apply(size_t host, const CheckpointSnapshot& snapshot) {
  if (cancelled_) return {};
  return syncs_[host].apply(snapshot, [this] { return !cancelled_; });
}

}  // namespace smcluster
