#pragma once

#include <condition_variable>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <set>

#include "emulator/client/run_client.hpp"
#include "emulator/common/json.hpp"
#include "emulator/serve/outcome.hpp"

namespace smcluster::api {

struct JobSettings {
  fs::path runs;
  fs::path state;           ///< Holds a folder for each job.
  RunClient::Settings run;  ///< All but the run's folder and its report.
  bool writes_junit = false;
};

/// The server's training jobs. Each is a description on disk, which any server on the same folder
/// can read, and a `smcluster run` while it lasts.
class JobStore {
 public:
  explicit JobStore(JobSettings settings);

  /// Throws ApiError if the name is taken, or `smcluster run` refuses the job.
  void start(const Json& request, const std::string& arn);
  void stop(const std::string& name);
  /// DescribeTrainingJob's output. Throws ApiError.
  Json describe(const std::string& name);
  Words names() const;
  fs::path run_folder(const std::string& name) const { return settings_.runs / name; }
  fs::path state_folder(const std::string& name) const { return settings_.state / name; }
  fs::path junit_report(const std::string& name) const { return state_folder(name) / "junit.xml"; }

  /// A client is about to get this description, or summary.
  void note_shown(const Json& job);
  /// Those that this server started, in the order of their ends.
  std::vector<JobEnd> ends();
  size_t live_count();

  /// Rises whenever a job of this server's changes.
  uint64_t version();
  void wait_for_change(uint64_t since, Duration limit);

  /// Stops every job, and any that starts later. Called again, it has their hosts killed.
  void close();
  void wait_for_all();

  /// Every job stands still while `work` runs.
  void pause_during(const std::function<void()>& work);

 private:
  struct Live {
    std::shared_ptr<RunClient> run;
    bool stop_requested = false;
  };
  struct Followed;

  Fd claim(const std::string& name, const std::string& arn) const;
  void see_through(Followed& job);
  std::shared_ptr<RunClient> launch(const Followed& job);
  void take_event(Followed& job, const RunEvent& event);
  void accept(Followed& job);
  void conclude(Followed& job, int exit_status);
  void save(const Json& description) const;
  void announce_change();

  JobSettings settings_;
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t version_ = 0;
  std::vector<JobEnd> ends_;
  std::set<std::string> seen_to_end_;
  std::map<std::string, Live> live_;
  std::map<std::string, Json> requests_;  ///< As given; those on disk have their secrets masked.
  bool closing_ = false;
  std::list<std::future<void>>
      followers_;  ///< A thread for each live job, joined before the rest goes.
};

}  // namespace smcluster::api
