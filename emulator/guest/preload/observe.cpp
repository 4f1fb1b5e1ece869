// Tells the supervisor which programs a host starts, and tells other launchers the hardware.

#include "emulator/guest/preload/observe.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>

#include "emulator/guest/preload/hook.hpp"
#include "emulator/guest/preload/host.hpp"

namespace smcluster::preload {
namespace {

/// Appends one entry in the format of launcher/contract/journal.hpp, with a single write.
void write_event(const char* type, Strings details, Strings argv, Strings environment) {
  const std::array lists{details, argv, environment};
  size_t capacity = 128;
  for (Strings list : lists) {
    for (; list != nullptr && *list != nullptr; ++list) capacity += strlen(*list) + 1;
  }
  void* memory =
      mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return;
  char* end = stpcpy(static_cast<char*>(memory), type) + 1;
  for (Strings list : lists) end += snprintf(end, 24, "%zu", count_of(list)) + 1;
  for (Strings list : lists) {
    for (; list != nullptr && *list != nullptr; ++list) end = stpcpy(end, *list) + 1;
  }
  std::array<char, PATH_MAX + 16> path{};
  snprintf(path.data(), path.size(), "%s/journal", host().private_folder.data());
  const int file = open(path.data(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file >= 0) {
    [[maybe_unused]] const ssize_t a_full_disk_is_not_this_programs_error =
        write(file, memory, static_cast<size_t>(end - static_cast<char*>(memory)));
    close(file);
  }
  munmap(memory, capacity);
}

bool any_word(Strings words, bool (*test)(const char*, const char*), const char* text) {
  return std::any_of(words, words + count_of(words),
                     [&](const char* word) { return test(word, text); });
}

bool contains(const char* text, const char* part) {
  return strstr(text, part) != nullptr;
}

bool is_rank_variable(const char* assignment) {
  const std::string_view name(assignment, strcspn(assignment, "="));
  return std::find(rank_variables.begin(), rank_variables.end(), name) != rank_variables.end();
}

bool is_mpirun(const char* program) {
  return starts_with(program, "mpirun") || starts_with(program, "mpiexec");
}

/// Whether the program, or the script that it interprets, has this name.
bool runs(Strings argv, const char* name) {
  return equals(file_name(argv[0]), name) ||
         (argv[1] != nullptr && equals(file_name(argv[1]), name));
}

/// This process and this moment, as an event's details.
struct Stamp {
  std::array<char, 24> pid{};
  std::array<char, 24> time{};

  Stamp() {
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(pid.data(), pid.size(), "%d", getpid());
    snprintf(time.data(), time.size(), "%ld", now.tv_sec * 1000000 + now.tv_nsec / 1000);
  }
};

/// The Python process whose start was reported, as opposed to a fork of it.
pid_t reported_python;

[[gnu::destructor]] void report_end() {
  if (reported_python == 0 || reported_python != getpid()) return;
  const Stamp now;
  const std::array<const char*, 3> details{now.pid.data(), now.time.data()};
  write_event(event::end, details.data(), nullptr, nullptr);
}

void report_start(Strings argv, Strings environment, bool is_entry) {
  if (starts_with(file_name(argv[0]), "python")) reported_python = getpid();
  const Stamp now;
  const std::array<const char*, 4> details{now.pid.data(), now.time.data(),
                                           is_entry ? "entry" : "child"};

  std::array<const char*, rank_variables.size() + 1> chosen{};
  size_t count = 0;
  for (Strings each = environment; *each != nullptr && count < rank_variables.size(); ++each) {
    if (is_rank_variable(*each)) chosen[count++] = *each;
  }
  // smcluster's own launcher reports the runner's whole environment by itself.
  write_event(event::start, details.data(), argv,
              host().job->launcher_reports ? chosen.data() : environment);
}

/// glibc passes main()'s arguments to constructors. A fork runs none, so it is never a rank.
[[gnu::constructor]] void on_program_start(int count, Strings argv, Strings environment) {
  Host& self = host();
  if (self.job == nullptr || count == 0) return;
  const char* program = file_name(argv[0]);
  const bool is_entry = getpid() == self.slot().entry_pid;
  self.is_ssh = equals(program, "ssh");
  self.is_sshd = starts_with(program, "sshd");
  if (!self.job->launcher_reports) {
    const bool awss_train = starts_with(program, "python") && runs(argv, "train");
    self.is_launcher = (is_entry && self.job->entry_is_launcher) || awss_train;
    self.asks_for_hardware =
        self.is_launcher || any_word(argv, ends_with, "sm_drivers/scripts/environment.py");
  }
  if (starts_with(program, "python") || is_mpirun(program) ||
      (is_entry && !self.job->launcher_reports) ||
      runs(argv, file_name(self.job->entry_point.data()))) {
    report_start(argv, environment, is_entry);
  }
}

bool is_runner(Strings argv, Strings environment) {
  const char* entry_point = host().job->entry_point.data();
  if (entry_point[0] == 0) return false;
  if (any_word(argv, contains, entry_point)) return true;
  // A package runs as `python -m NAME`.
  return any_word(environment, starts_with, "SM_TRAINING_ENV=") &&
         (any_word(argv, equals, "-m") || any_word(argv, contains, " -m "));
}

bool print_hardware(const char* program, StandIn& stand_in) {
  const HostSlot& slot = host().slot();
  if (equals(program, "neuron-ls")) {
    snprintf(stand_in.output.data(), stand_in.output.size(), "[{\"nc_count\": %d}]\n",
             slot.neurons);
    return true;
  }
  if (!equals(program, "nvidia-smi")) return false;
  char* end = stand_in.output.data();
  for (int gpu = 0; gpu < slot.gpus && end + 32 < stand_in.output.end(); ++gpu) {
    end += snprintf(end, 32, "GPU %d: counted\n", gpu);
  }
  return true;
}

void note_signal(int signal) {
  if (signal == SIGTERM && host().job != nullptr) host().slot().sent_sigterm = true;
}

}  // namespace

bool observe_launch(const char* path, Strings argv, Strings environment, StandIn& stand_in) {
  stand_in.output[0] = 0;
  stand_in.argv = {"/bin/sh", "-c", "printf %s \"$0\"", stand_in.output.data(), nullptr};
  if (host().asks_for_hardware && print_hardware(file_name(path), stand_in)) return true;
  if (!host().is_launcher) return false;

  HostSlot& slot = host().slot();
  const bool stops_at_runner = host().job->stops_at_runner;
  if (equals(file_name(path), "sshd")) {
    write_event(event::sshd, nullptr, argv, environment);
    slot.started_sshd = true;
    return false;
  }
  const bool pip = any_word(argv, contains, "-m pip install") ||
                   (any_word(argv, equals, "pip") && any_word(argv, equals, "install"));
  if (pip) return stops_at_runner;
  if (!is_runner(argv, environment)) return false;
  write_event(event::launch, nullptr, argv, environment);
  if (!stops_at_runner) return false;
  slot.stopped_at_runner = true;
  kill(slot.entry_pid, SIGKILL);
  return true;
}

HOOK(long, sysconf, (int name)) {
  if (name == _SC_NPROCESSORS_ONLN && host().asks_for_hardware) return host().slot().cpus;
  return NEXT(sysconf)(name);
}

HOOK(int, kill, (pid_t process, int signal)) {
  note_signal(signal);
  return NEXT(kill)(process, signal);
}

HOOK(int, killpg, (pid_t group, int signal)) {
  note_signal(signal);
  return NEXT(killpg)(group, signal);
}

}  // namespace smcluster::preload
