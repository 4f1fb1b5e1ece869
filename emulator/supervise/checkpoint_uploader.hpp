#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "emulator/storage/checkpoints.hpp"

namespace smcluster {

/// Syncs all hosts' checkpoints on a thread of its own, so that copying holds nothing else up.
class CheckpointUploader {
 public:
  struct Host {
    PathMap paths;
    pid_t init = 0;
  };
  /// Called from the thread, once: after `finish`, or at the first error, which it is given.
  using Done = std::function<void(const std::string& error)>;

  /// Call before any host starts. `folder` is as hosts see it, and `stored` what they were given.
  CheckpointUploader(const fs::path& store, const StoreVersions& stored, fs::path folder,
                     std::vector<Host> hosts, Done done);
  ~CheckpointUploader();

  /// Call before killing a host that had notice: what is whole by now still goes to the store.
  void on_grace_over(size_t host);
  /// Call before killing a host without notice. Its files may then be closed and yet half written.
  void on_killed(size_t host);
  /// The host ended by itself, so all that it left goes to the store.
  void on_ended(size_t host);

  /// Once every host has ended.
  void finish();
  void cancel() { cancelled_ = true; }

 private:
  struct LastSync {
    size_t host;
    std::optional<CheckpointSnapshot> snapshot;  ///< None for the folder as the host left it.
  };

  bool is_running(size_t host);
  void retire(size_t host, std::optional<LastSync> last);
  void work();
  void sync_running_hosts();
  void sync_last(LastSync last);
  void retry_blocked();
  Words apply(size_t host, const CheckpointSnapshot& snapshot);

  const fs::path folder_;
  const std::vector<Host> hosts_;
  std::atomic<bool> cancelled_ = false;

  // The thread's own.
  std::vector<CheckpointSync> syncs_;
  std::vector<LastSync> blocked_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<bool> running_;
  std::deque<LastSync> waiting_;
  bool finishing_ = false;

  std::thread thread_;
};

}  // namespace smcluster
