#pragma once

#include "emulator/serve/job_store.hpp"

namespace smcluster::api {

/// CloudWatch Logs over the hosts' log files.
class LogsService {
 public:
  explicit LogsService(JobStore& jobs) : jobs_(jobs) {}

  Json call(const std::string& operation, const Json& input);

 private:
  /// The files hold no times, and clients resume by time. So each stretch of a file keeps the time
  /// at which the server first saw it.
  struct Stretch {
    uint64_t end;
    int64_t milliseconds;
  };

  Json describe_streams(const Json& input);
  Json get_events(const Json& input);
  Json filter_events(const Json& input);
  /// With the time at which each was made.
  std::map<std::string, int64_t> streams_with(const std::string& prefix);
  std::vector<Stretch> stretches_of(const fs::path& file);

  JobStore& jobs_;
  std::mutex mutex_;
  std::map<fs::path, std::vector<Stretch>> stretches_;
};

}  // namespace smcluster::api
