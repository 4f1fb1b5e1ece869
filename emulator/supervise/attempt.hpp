#pragma once

#include <sys/resource.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>

#include "emulator/supervise/checkpoint_uploader.hpp"
#include "emulator/supervise/host_log.hpp"
#include "emulator/supervise/host_process.hpp"
#include "emulator/supervise/line_watch.hpp"
#include "emulator/supervise/outcome.hpp"
#include "emulator/supervise/shared_memory.hpp"
#include "emulator/supervise/stall.hpp"

namespace smcluster {

/// What the attempts of one run share.
struct AttemptContext {
  const RunPlan& run;
  Isolation& isolation;
  boost::asio::io_context& loop;
  Console& console;
  RunOutcome& outcome;
  const SharedMemory& memory;
  int keeper;
  rlimit open_files;
  Duration elapsed{};  ///< In earlier attempts.
};

/// Starts every host once, and follows them to their end on the supervisor's loop.
class Attempt final : HostControl, HostListener {
 public:
  explicit Attempt(AttemptContext& supervisor);
  ~Attempt() override;

  AttemptOutcome run();
  /// Asked twice, it kills the hosts at once.
  void on_stop_signal();
  void tell_running_hosts(Order order);

 private:
  void start(size_t host) override;
  void terminate(size_t host) override;
  void kill(size_t host) override;
  void start_grace_period() override;
  void on_message(size_t host, std::string_view message) override;
  bool on_output(size_t host, std::string_view bytes) override;
  void on_exit(size_t host, int exit_code) override;

  /// Whatever fails in `work` is the machine's fault, and ends the job.
  void guarded(const std::function<void()>& work);
  void after(Duration delay, std::function<void()> work);
  void every(Duration interval, const std::function<void()>& work);
  Duration running_time() const;

  void begin_training();
  void start_checkpoints();
  void finish_checkpoints();
  bool was_killed(size_t host, int exit_code) const;
  void kill_after_grace();
  void fire(size_t index);
  void cut(size_t index);
  void end_cut(size_t index);
  void judge_faults();
  void await_console();
  void resume_output();
  void check_progress();
  void time_out();
  void report_stall(const std::string& lead);
  std::vector<pid_t> running_inits() const;
  int dry_run_exit_code(size_t host, int exit_code);

  AttemptContext& supervisor_;
  const RunPlan& run_;
  const SharedMemory& memory_;
  std::unique_ptr<Network> network_;
  Lifecycle lifecycle_;
  LineWatch lines_;
  AttemptOutcome outcome_;
  std::vector<HostLog> logs_;
  std::vector<std::unique_ptr<HostProcess>> processes_;
  StoreVersions stored_;
  std::optional<CheckpointUploader> checkpoints_;
  bool checkpoints_done_ = false;
  std::map<size_t, uint64_t> packets_at_cut_;  ///< By fault, while its cut lasts.
  std::vector<size_t> applied_;
  std::vector<size_t> paused_;
  std::list<boost::asio::basic_waitable_timer<RunClock>> timers_;
  boost::asio::posix::stream_descriptor console_room_;
  ProgressWatch progress_;
  RunClock::time_point began_ = RunClock::now();
  size_t ready_ = 0;
  bool stall_reported_ = false;
  bool releasing_workers_ = false;
};

}  // namespace smcluster
