#include "emulator/supervise/attempt.hpp"

#include <boost/asio/post.hpp>

#include "emulator/host/loopback/raw_renames.hpp"
#include "launcher/contract/journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>

namespace smcluster {

using namespace std::chrono_literals;
using State = Lifecycle::State;

Attempt::Attempt(AttemptContext& supervisor)
    : supervisor_(supervisor),
      run_(supervisor.run),
      memory_(supervisor.memory),
      lifecycle_(run_.cluster.hosts.size(), *this),
      lines_(run_.cluster, supervisor.outcome, [this](size_t fault) { fire(fault); }),
      console_room_(supervisor.loop,
                    checked(fcntl(supervisor.console.room_event(), F_DUPFD_CLOEXEC, 0),
                            "copy a descriptor")) {
  outcome_.hosts.resize(run_.cluster.hosts.size());
  logs_.reserve(run_.cluster.hosts.size());
  for (size_t host = 0; host < run_.cluster.hosts.size(); ++host) {
    const std::string& name = run_.cluster.hosts[host].name;
    logs_.emplace_back(run_.out.log_of(name),
                       supervisor.console.prefix(name, host, run_.cluster.hosts.back().name.size()),
                       run_.secrets, supervisor.console, lines_.observer());
  }
}

Attempt::~Attempt() {
  processes_.clear();
}

AttemptOutcome Attempt::run() {
  const size_t count = run_.cluster.hosts.size();
  supervisor_.outcome.enter("Downloading", "Downloading input data");
  if (!run_.checkpoint_store.empty()) stored_ = read_store_versions(run_.checkpoint_store);
  network_ = supervisor_.isolation.open_network(run_.hosts[0]);
  for (const auto& host : run_.hosts) memory_.reset(host);
  for (size_t host = 0; host < count; ++host) {
    try {
      const InitContext context{.host = run_.hosts[host],
                                .isolation = supervisor_.isolation,
                                .slot = memory_.slot(host),
                                .network = network_->descriptor(),
                                .keeper = supervisor_.keeper,
                                .open_files = supervisor_.open_files};
      processes_.push_back(std::make_unique<HostProcess>(supervisor_.loop, context,
                                                         static_cast<HostListener&>(*this)));
    } catch (const std::exception& error) {
      on_message(host, error.what());
      for (; host < count; ++host) lifecycle_.on_exit(host, 1);
    }
  }
  while (!lifecycle_.is_over()) supervisor_.loop.run_one();
  judge_faults();
  finish_checkpoints();
  // Handlers that are already queued refer to this object, so they run now, and find it over.
  timers_.clear();
  console_room_.close();
  supervisor_.loop.poll();
  supervisor_.elapsed = running_time();
  outcome_.ending = lifecycle_.ending();
  outcome_.failed_host = lifecycle_.failed_host();
  return std::move(outcome_);
}

void Attempt::on_stop_signal() {
  if ((lifecycle_.is_over() || lifecycle_.is_stopping()) && checkpoints_) {
    supervisor_.console.say("the last checkpoints were not stored; the hosts' files are kept");
    checkpoints_->cancel();
    lifecycle_.stop(Ending::stopped);
  }
  if (lifecycle_.is_over()) return;
  const bool was_stopping = lifecycle_.is_stopping();
  if (!was_stopping) supervisor_.console.say("stopping the job");
  lifecycle_.stop(Ending::stopped);
  if (was_stopping) kill_after_grace();
}

void Attempt::tell_running_hosts(Order order) {
  for (size_t host = 0; host < processes_.size(); ++host) {
    if (lifecycle_.state(host) == State::running) processes_[host]->send(order);
  }
}

void Attempt::kill_after_grace() {
  for (size_t host = 0; checkpoints_ && host < processes_.size(); ++host)
    checkpoints_->on_grace_over(host);
  lifecycle_.kill_all();
}

void Attempt::start_checkpoints() {
  if (run_.checkpoint_store.empty()) return;
  std::vector<CheckpointUploader::Host> hosts;
  for (size_t host = 0; host < processes_.size(); ++host)
    hosts.push_back({.paths = run_.hosts[host].paths, .init = processes_[host]->pid()});
  const auto on_loop = [this](const std::string& error) {
    checkpoints_done_ = true;
    if (!error.empty()) guarded([&] { throw std::runtime_error(error); });
  };
  checkpoints_.emplace(run_.checkpoint_store, stored_, run_.cluster.job.checkpoint_path,
                       std::move(hosts), [this, on_loop](const std::string& error) {
                         boost::asio::post(supervisor_.loop, [=] { on_loop(error); });
                       });
}

void Attempt::finish_checkpoints() {
  if (!checkpoints_) return;
  checkpoints_->finish();
  while (!checkpoints_done_) supervisor_.loop.run_one();
  checkpoints_.reset();
}

/// By SIGKILL, as for lack of memory: the host's first program, or the launcher's runner.
bool Attempt::was_killed(size_t host, int exit_code) const {
  const fs::path journal = run_.hosts[host].journal();
  if (exit_code == 128 + SIGKILL) return true;
  if (exit_code == 0 || !is_present(journal)) return false;
  const std::vector<Event> events = decode_journal(read_file(journal));
  return std::any_of(events.begin(), events.end(), [](const Event& event) {
    return event.type == event::runner_end && event.details == Words{"137"};
  });
}

void Attempt::guarded(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    if (supervisor_.outcome.machine_error.empty()) supervisor_.outcome.machine_error = error.what();
    lifecycle_.stop(Ending::broken);
    lifecycle_.kill_all();
  }
}

void Attempt::after(Duration delay, std::function<void()> work) {
  const auto timer = timers_.emplace(timers_.end(), supervisor_.loop, delay);
  timer->async_wait([this, timer, work = std::move(work)](boost::system::error_code cancelled) {
    if (cancelled || lifecycle_.is_over()) return;
    timers_.erase(timer);
    guarded(work);
  });
}

void Attempt::every(Duration interval, const std::function<void()>& work) {
  after(interval, [this, interval, work] {
    work();
    every(interval, work);
  });
}

Duration Attempt::running_time() const {
  return supervisor_.elapsed + std::chrono::duration_cast<Duration>(RunClock::now() - began_);
}

void Attempt::start(size_t host) {
  outcome_.hosts[host].start_time = Clock::now();
  processes_[host]->send(Order::start);
}

void Attempt::terminate(size_t host) {
  outcome_.hosts[host].was_told_to_stop = true;
  memory_.slot(host).sent_sigterm = false;
  processes_[host]->send(Order::terminate);
}

void Attempt::kill(size_t host) {
  if (host >= processes_.size()) return;
  if (checkpoints_) checkpoints_->on_killed(host);
  // An init that is still copying data reads no orders, and has no other process to end.
  if (outcome_.hosts[host].start_time == Time()) ::kill(processes_[host]->pid(), SIGKILL);
  processes_[host]->send(Order::kill);
}

void Attempt::start_grace_period() {
  const Ending ending = lifecycle_.ending();
  if (ending == Ending::stopped || ending == Ending::timed_out) {
    supervisor_.outcome.enter("Stopping", "Stopping the training job");
    supervisor_.console.stop_waiting_for_reader();
  }
  resume_output();
  after(run_.options.grace, [this] { kill_after_grace(); });
}

void Attempt::on_message(size_t host, std::string_view message) {
  guarded([&] {
    if (message != init_is_ready)
      throw std::runtime_error(fmt::format("{}: {}", run_.cluster.hosts[host].name, message));
    if (++ready_ == run_.cluster.hosts.size() && !lifecycle_.is_stopping()) begin_training();
  });
}

void Attempt::begin_training() {
  const ClusterPlan& plan = run_.cluster;
  supervisor_.outcome.enter("Training", "Training image download completed. Training in progress.");
  network_->hosts_ready(running_inits());
  began_ = RunClock::now();
  progress_ = {};
  const auto at = [this](Duration delay, const std::function<void()>& work) {
    delay > 0ms ? after(delay, work) : work();
  };
  start_checkpoints();
  for (size_t host = 0; host < plan.hosts.size() && !plan.studio_name; ++host) {
    at(plan.hosts[host].dns_delay, [this, host] {
      network_->add_name(run_.hosts[host]);
      memory_.slot(host).name_resolves = true;
    });
  }
  for (size_t host = 0; host < plan.hosts.size(); ++host) {
    at(plan.hosts[host].start_delay, [this, host] { lifecycle_.start(host); });
  }
  for (size_t fault = 0; fault < plan.faults.size(); ++fault) {
    if (plan.faults[fault].log_regex.empty())
      at(plan.faults[fault].time - supervisor_.elapsed, [this, fault] { fire(fault); });
  }
  after(plan.job.max_runtime - supervisor_.elapsed, [this] { time_out(); });
  every(std::clamp<Duration>(run_.options.stall_after / 4, 100ms, 1s),
        [this] { check_progress(); });
}

void Attempt::fire(size_t index) {
  FaultState& state = supervisor_.outcome.faults[index];
  if (state != FaultState::waiting || lifecycle_.is_stopping()) return;
  const Fault& fault = run_.cluster.faults[index];
  if (fault.kind != Fault::Kind::spot && lifecycle_.state(fault.host) == State::ended) return;
  state = FaultState::applied;
  applied_.push_back(index);
  supervisor_.console.say("fault " + fault.text);
  if (fault.kind == Fault::Kind::kill) kill(fault.host);
  if (fault.kind == Fault::Kind::spot) lifecycle_.stop(Ending::interrupted);
  if (fault.kind == Fault::Kind::cut) cut(index);
}

void Attempt::cut(size_t index) {
  const Fault& fault = run_.cluster.faults[index];
  network_->set_connected(fault.host, false);
  packets_at_cut_[index] = network_->packets_of(fault.host);
  if (fault.duration) after(*fault.duration, [this, index] { end_cut(index); });
}

void Attempt::end_cut(size_t index) {
  const size_t host = run_.cluster.faults[index].host;
  if (network_->packets_of(host) > packets_at_cut_.extract(index).mapped())
    supervisor_.outcome.faults[index] = FaultState::fired;
  const bool is_still_cut =
      std::any_of(packets_at_cut_.begin(), packets_at_cut_.end(),
                  [&](const auto& other) { return run_.cluster.faults[other.first].host == host; });
  if (!is_still_cut) network_->set_connected(host, true);
}

void Attempt::judge_faults() {
  while (!packets_at_cut_.empty()) end_cut(packets_at_cut_.begin()->first);
  for (const size_t index : applied_) {
    const Fault& fault = run_.cluster.faults[index];
    const HostPlan& host = run_.cluster.hosts[fault.host];
    const bool lasted = fault.duration > 0ms;
    const bool changed =
        fault.kind == Fault::Kind::spot ||
        (fault.kind == Fault::Kind::kill && outcome_.hosts[fault.host].exit_code == 137) ||
        (fault.kind == Fault::Kind::late_start && lasted && fault.duration == host.start_delay &&
         processes_.size() > 1) ||
        (fault.kind == Fault::Kind::late_dns && lasted && fault.duration == host.dns_delay &&
         memory_.slot(fault.host).name_was_missed);
    if (changed) supervisor_.outcome.faults[index] = FaultState::fired;
  }
}

bool Attempt::on_output(size_t host, std::string_view bytes) {
  progress_.on_output();
  stall_reported_ = false;
  guarded([&] { logs_[host].add(bytes); });
  if (supervisor_.console.has_room()) return true;
  if (paused_.empty()) await_console();
  if (!has_item(paused_, host)) paused_.push_back(host);
  return false;
}

void Attempt::await_console() {
  console_room_.async_wait(boost::asio::posix::stream_descriptor::wait_read,
                           [this](boost::system::error_code cancelled) {
                             if (cancelled) return;
                             supervisor_.console.clear_room_event();
                             resume_output();
                           });
}

void Attempt::resume_output() {
  for (const size_t host : std::exchange(paused_, {})) {
    if (lifecycle_.state(host) != State::ended) processes_[host]->resume_output();
  }
}

/// A dry run ends another launcher at its runner, and then the MPI workers that wait for it.
int Attempt::dry_run_exit_code(size_t host, int exit_code) {
  const HostSlot& slot = memory_.slot(host);
  if (slot.stopped_at_runner && slot.started_sshd) {
    releasing_workers_ = true;
    for (const size_t other : run_.cluster.group_of(host).hosts) {
      if (other != host && lifecycle_.state(other) == State::running) kill(other);
    }
  }
  return slot.stopped_at_runner || (slot.started_sshd && releasing_workers_) ? 0 : exit_code;
}

void Attempt::on_exit(size_t host, int exit_code) {
  exit_code = dry_run_exit_code(host, exit_code);
  guarded([&] { logs_[host].finish(); });
  const HostSlot& slot = memory_.slot(host);
  HostOutcome& outcome = outcome_.hosts[host];
  if (lifecycle_.state(host) != State::cancelled) outcome.exit_code = exit_code;
  outcome.end_time = Clock::now();
  outcome.talked = slot.talked;
  outcome.passed_sigterm_on = slot.sent_sigterm;
  outcome.waits_for_name = slot.unresolved_peer != 0;
  const Contact contact = slot.last_contact;
  if (contact.host_number != 0) outcome.last_peer = contact.host_number - 1;
  if (exit_code != 0) outcome.log_tail = logs_[host].tail();
  if (checkpoints_)
    was_killed(host, exit_code) ? checkpoints_->on_killed(host) : checkpoints_->on_ended(host);
  if (!run_.hosts[host].redirected.folders().empty()) {
    const std::string limit = explain_failed_raw_rename(outcome.log_tail);
    if (!limit.empty()) guarded([&] { throw std::runtime_error(limit); });
  }
  lifecycle_.on_exit(host, exit_code);
}

std::vector<pid_t> Attempt::running_inits() const {
  std::vector<pid_t> inits;
  for (size_t host = 0; host < processes_.size(); ++host) {
    if (lifecycle_.state(host) != State::ended) inits.push_back(processes_[host]->pid());
  }
  return inits;
}

void Attempt::check_progress() {
  if (!paused_.empty()) progress_.on_output();  // They wait for whoever reads smcluster's output.
  const Duration quiet = progress_.sample(running_inits());
  if (quiet < run_.options.stall_after) stall_reported_ = false;
  if (quiet < run_.options.stall_after || stall_reported_ || lifecycle_.is_stopping()) return;
  stall_reported_ = true;
  report_stall(fmt::format("stalled for {:.0f} s", std::chrono::duration<double>(quiet).count()));
}

void Attempt::time_out() {
  if (lifecycle_.is_stopping()) return;
  const Duration quiet = paused_.empty() ? progress_.sample(running_inits()) : 0ms;
  if (quiet >= std::min(run_.options.stall_after, run_.cluster.job.max_runtime / 4)) {
    report_stall("stalled at the time limit");
  } else {
    supervisor_.outcome.stall.clear();
    supervisor_.console.say("the time limit is reached");
  }
  lifecycle_.stop(Ending::timed_out);
}

void Attempt::report_stall(const std::string& lead) {
  std::vector<HostActivity> hosts;
  for (size_t host = 0; host < processes_.size(); ++host) {
    const HostOutcome& outcome = outcome_.hosts[host];
    const HostSlot& slot = memory_.slot(host);
    HostActivity& activity = hosts.emplace_back(HostActivity{
        run_.cluster.hosts[host].name, outcome.start_time != Time(), outcome.exit_code});
    activity.ended_after =
        std::chrono::duration_cast<Duration>(outcome.end_time - outcome.start_time) +
        run_.cluster.hosts[host].start_delay;
    if (const uint32_t peer = slot.unresolved_peer) activity.unresolved_peer = peer - 1;
    const Contact contact = slot.last_contact;
    if (contact.host_number != 0)
      activity.last_contact = Endpoint{contact.host_number - 1U, contact.port};
  }
  for (size_t host = 0; host < processes_.size(); ++host) {
    if (lifecycle_.state(host) == State::ended) continue;
    read_sockets(processes_[host]->pid(), host, run_.isolation, hosts);
    if (!run_.isolation.has_own_network) break;  // One table shows them all.
  }
  supervisor_.outcome.stall = explain_stall(hosts);
  supervisor_.console.say(lead + ": " + supervisor_.outcome.stall);
}

}  // namespace smcluster
