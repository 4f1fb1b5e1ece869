#include "emulator/cluster/run_job.hpp"

#include <fmt/chrono.h>

#include <boost/asio/signal_set.hpp>

#include "emulator/cluster/attempt.hpp"
#include "emulator/cluster/footprint.hpp"
#include "emulator/cluster/host_files.hpp"
#include "emulator/cluster/keeper.hpp"
#include "emulator/cluster/preflight.hpp"
#include "emulator/cluster/python_setup.hpp"
#include "emulator/cluster/upload.hpp"
#include "emulator/common/signal_block.hpp"
#include "emulator/diagnose/write_record.hpp"
#include "emulator/host/loopback/raw_renames.hpp"
#include "emulator/host/processes.hpp"
#include "emulator/job/job_secrets.hpp"
#include "emulator/record/run_folder.hpp"
#include "emulator/storage/cache.hpp"

namespace smcluster {
namespace {

/// Raises this process's limit as far as the hosts need, and returns the caller's.
rlimit raise_open_files(size_t hosts) {
  const rlim_t needed = 5 * hosts + 48;
  rlimit callers{};
  getrlimit(RLIMIT_NOFILE, &callers);
  if (callers.rlim_max < needed) {
    throw std::runtime_error(
        fmt::format("{} hosts need {} open files, and the hard limit is {}; raise it with "
                    "`ulimit -Hn`, or use fewer hosts",
                    hosts, needed, callers.rlim_max));
  }
  const rlimit raised{callers.rlim_max, callers.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
  return callers;
}

Run plan_run(const ComposedJob& composed, const RunOptions& options, const std::string& token) {
  Run run{options, plan_cluster(composed.job, composed.framework, options, process_environment(),
                                machine_cpus())};
  run.plan.findings.insert(run.plan.findings.end(), composed.findings.begin(),
                           composed.findings.end());
  if (!options.storage.empty() && !fs::is_directory(options.storage)) {
    throw InputError("--storage " + options.storage.string() +
                     " is not a folder; create it, with a folder in it for each bucket");
  }
  run.locations = {options.storage.empty() ? "" : fs::canonical(options.storage),
                   composed.job_folder};
  add_secrets_of(run.plan.job, run.secrets);
  add_secrets_of(composed.as_filed, run.secrets);
  const std::time_t now = Clock::to_time_t(Clock::now());
  std::tm local{};
  const std::string name = fmt::format("{}-{:%Y%m%d-%H%M%S}-{}", run.plan.job.name,
                                       *localtime_r(&now, &local), token.substr(0, 4));
  run.out = fs::weakly_canonical(
      fs::absolute(options.out.empty() ? fs::path(default_runs_folder) / name : options.out));
  const std::string temporary = value_of(process_environment(), "TMPDIR");
  run.scratch = fs::weakly_canonical(fs::absolute(temporary.empty() ? "/tmp" : temporary)) /
                ("smcluster-" + token);
  return run;
}

/// Scripts load these files, and may print what they hold.
void add_secrets_of_source(Run& run) {
  constexpr uint64_t largest = 1 << 16;
  for (const auto& file : run.source.files) {
    if (file.size > largest) continue;
    if (is_environment_file(file.key)) run.secrets.add_from_assignments(read_file(file.source));
    if (file.key == "requirements.txt") run.secrets.add_found_in(read_file(file.source));
  }
}

void find_inputs(Run& run, const ComposedJob& composed) {
  const Job& job = run.plan.job;
  run.source = find_source(composed, run.locations, run.scratch / "source");
  add_secrets_of_source(run);
  for (const auto& channel : job.channels) {
    // A dry run reads no data, so a job for AWS needs no local copy of it.
    const bool skipped = run.options.dry_run && !run.locations.can_resolve(channel.uri);
    run.channels.push_back(skipped ? ChannelData{channel}
                                   : find_channel_data(channel, run.locations));
  }
  if (job.checkpoint_uri.empty()) return;
  run.checkpoint_store = run.locations.can_resolve(job.checkpoint_uri)
                             ? run.locations.resolve(job.checkpoint_uri, "CheckpointConfig.S3Uri")
                             : run.out / "checkpoints";
}

void tidy_run(const Run& run) {
  tidy_host_folders(run.out / "hosts", run.source, run.secrets);
  for (const auto& attempt : names_in(run.out / "attempts"))
    tidy_host_folders(run.out / "attempts" / attempt, run.source, run.secrets);
}

void after_being_killed(const Run& run, const std::string& token) {
  const Fd lock = RunFolder::lock_if_left_by(run.out, token);
  if (!lock) return;
  tidy_run(run);
  if (!is_present(run.out / "record.json")) write_record_of_killed_run(run);
}

/// A signal came while the artifacts were packed.
struct UploadCancelled {};

/// Follows a job from its first attempt to its artifacts, and listens for signals all the while.
class JobDriver {
 public:
  JobDriver(const Run& run, Isolation& isolation, Console& console, const Keeper& keeper,
            rlimit open_files)
      : run_(run),
        supervisor_{run, isolation, loop_, console, outcome_, keeper.membership(), open_files} {
    outcome_.faults.resize(run.plan.faults.size());
    if (std::signal(SIGTSTP, SIG_IGN) != SIG_IGN) signals_.add(SIGTSTP);
    // Under nohup, a closed terminal must not stop the job.
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) signals_.add(SIGHUP);
    await_signal();
  }

  const RunOutcome& drive() {
    try {
      while (run_attempt() == Ending::interrupted && outcome_.signal == 0) set_hosts_aside();
      outcome_.enter("Uploading", "Uploading generated training model");
      const int signals_before = signal_count_;
      upload_artifacts(run_, outcome_, supervisor_.console, [&] {
        loop_.poll();
        if (signal_count_ > signals_before) throw UploadCancelled();
      });
    } catch (const UploadCancelled&) {
      supervisor_.console.say("packing was interrupted; the hosts' files are kept");
      outcome_.attempts.back().ending = Ending::stopped;
    } catch (const std::exception& error) {
      if (outcome_.machine_error.empty()) outcome_.machine_error = error.what();
    }
    return outcome_;
  }

  /// Stops listening, and returns the first signal that came; 0 if none did.
  int release_signals() {
    const SignalBlock block;  // One that comes now waits, and then has its default effect.
    loop_.poll();
    signals_.clear();
    return outcome_.signal;
  }

 private:
  void await_signal() {
    signals_.async_wait([this](boost::system::error_code cancelled, int number) {
      if (cancelled) return;
      if (number == SIGTSTP) {
        suspend();
        return await_signal();
      }
      if (signal_count_++ == 0) outcome_.signal = number;
      supervisor_.console.stop_waiting_for_reader();
      if (attempt_) attempt_->on_stop_signal();
      await_signal();
    });
  }

  void suspend() {
    if (attempt_) attempt_->tell_running_hosts(Order::pause);
    const auto start = std::chrono::steady_clock::now();
    stop_until_continued();
    RunClock::suspended += std::chrono::steady_clock::now() - start;
    if (attempt_) attempt_->tell_running_hosts(Order::resume);
  }

  Ending run_attempt() {
    outcome_.enter("Starting", "Starting the training job");
    fs::create_directory(run_.attempt_scratch(outcome_.attempts.size() + 1));
    fs::create_directory(run_.out / "hosts");
    outcome_.attempts.push_back(attempt_.emplace(supervisor_).run());
    attempt_.reset();
    return outcome_.attempts.back().ending;
  }

  void set_hosts_aside() {
    outcome_.enter("Interrupted", "The spot instances were reclaimed");
    supervisor_.console.say("restarting all hosts on fresh disks");
    fs::create_directory(run_.out / "attempts");
    fs::rename(run_.out / "hosts",
               run_.out / "attempts" / std::to_string(outcome_.attempts.size()));
  }

  const Run& run_;
  boost::asio::io_context loop_{1};
  boost::asio::signal_set signals_{loop_, SIGINT, SIGTERM};
  RunOutcome outcome_;
  Supervisor supervisor_;
  std::optional<Attempt> attempt_;
  int signal_count_ = 0;
};

}  // namespace

int run_job(const ComposedJob& composed, const RunOptions& options,
            const std::function<int(const RunResult&, Console&)>& conclude) {
  // A background job inherits SIGINT ignored, and would lose one that came before its handler.
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
  IsolationChooser chooser(options.isolation);
  const std::string token = random_token(10);
  Run run = plan_run(composed, options, token);
  const rlimit open_files = raise_open_files(run.plan.hosts.size());
  Keeper keeper(run.scratch);
  run.short_scratch = keeper.short_name();
  find_inputs(run, composed);
  require_safe_footprint(run, composed.job_file);
  prepare_hosts(run, process_environment());
  keeper.after_death([&] { after_being_killed(run, token); });

  const auto isolation = chooser.make();
  run.options.isolation =
      isolation->is_loopback() ? IsolationChoice::loopback : IsolationChoice::namespaces;
  if (isolation->is_loopback()) require_fit_for_loopback(run);
  require_safe_raw_renames(run.redirected_paths(1, 0));
  if (options.check) return 0;

  const RunFolder folder(run.out, token);
  const Fd cache_entry = hold_install_cache(run);

  Console console(options.logs_to_stderr ? STDERR_FILENO : STDOUT_FILENO);
  if (!run.source.left_out.empty())
    console.say("/opt/ml/code leaves out " + join(run.source.left_out, ", "));
  // While the driver listens, no signal can cost the run its record.
  JobDriver driver(run, *isolation, console, keeper, open_files);
  const RunOutcome& outcome = driver.drive();
  Record summary;
  try {
    summary = write_record(run, outcome, *isolation);
  } catch (const std::exception& error) {
    tidy_run(run);
    throw std::runtime_error(outcome.machine_error.empty() ? error.what() : outcome.machine_error);
  }
  tidy_run(run);
  if (cache_entry) {
    const Cache cache(process_environment());
    cache.trim_to(cache.limit());
  }
  return conclude({summary, run.out, driver.release_signals(), outcome.machine_error}, console);
}

}  // namespace smcluster
