#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "emulator/common/json.hpp"
#include "launcher/support/environment.hpp"

namespace smcluster::api {

struct JobSettings {
  fs::path runs;
  fs::path state;     ///< Holds a folder for each job.
  Words run_command;  ///< All of it but the run's folder.
  Environment environment;
};

/// The server's training jobs. Each is a description on disk, which any server on the same folder
/// can read, and a `smcluster run` while it lasts.
class JobStore {
 public:
  explicit JobStore(JobSettings settings);
  /// Ends the jobs that still run.
  ~JobStore();

  /// Throws ApiError if the name is taken, or `smcluster run` would refuse the job.
  void start(const Json& request, const std::string& arn);
  void stop(const std::string& name);
  /// DescribeTrainingJob's output. Throws ApiError.
  Json describe(const std::string& name);
  Words names() const;
  fs::path run_folder(const std::string& name) const { return settings_.runs / name; }

 private:
  struct Live {
    pid_t pid = 0;
    bool stop_requested = false;
  };

  Words command_for(const std::string& name) const;
  void run(const Json& request, Json description);
  void save(const Json& description) const;

  JobSettings settings_;
  std::mutex mutex_;
  std::condition_variable job_ended_;
  std::map<std::string, Live> live_;
  std::map<std::string, Json> requests_;  ///< As given; those on disk have their secrets masked.
  bool closing_ = false;
};

}  // namespace smcluster::api
