#include "launcher/run/mpi_session.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "launcher/contract/names.hpp"
#include "launcher/run/network.hpp"
#include "launcher/run/reporter.hpp"

namespace smcluster {
namespace {

constexpr uint16_t leader_port = 7770;
constexpr std::chrono::hours leader_limit{1};
constexpr std::string_view done = "done";

/// A running sshd that already listens.
class Sshd {
 public:
  explicit Sshd(const Environment& environment)
      : log_(make_pipe()),
        child_({{sshd_path, "-D", "-e"}, environment, {}, -1, log_.write.get()}) {
    log_.write.reset();
    std::string said;
    while (!has_text(said, "Server listening on")) {
      std::array<char, 1024> buffer{};
      const size_t count = read_some(log_.read.get(), buffer.data(), buffer.size(), "sshd's log");
      if (count == 0) throw TrainingFailure("sshd did not start: " + said);
      said.append(buffer.data(), count);
    }
    // sshd would block on a full pipe.
    std::thread([log = std::move(log_.read)] {
      std::array<char, 1024> ignored{};
      while (TEMP_FAILURE_RETRY(read(log.get(), ignored.data(), ignored.size())) > 0) continue;
    }).detach();
  }

  int exit_event() const { return child_.exit_event(); }

 private:
  Pipe log_;
  Child child_;
};

/// ssh logins start from this file, which is all that remote ranks inherit from their host.
void publish_environment(const Environment& environment) {
  Words lines = to_assignments(environment);
  std::erase_if(lines, [](const std::string& line) { return has_text(line, "\n"); });
  append_file("/etc/environment", join(lines, "\n") + "\n");
}

/// AWS's line has long options with one dash, such as -bind-to, which Open MPI 5 misreads.
Command for_installed_mpirun(Command mpirun) {
  if (!has_text(capture({{mpirun.argv[0], "--version"}, mpirun.environment}).output, ") 5."))
    return mpirun;
  Words& argv = mpirun.argv;
  const auto program = std::find_if(argv.begin(), argv.end(), [](const std::string& word) {
    return is_one_of(word, {"mpi4py", "/bin/sh", "smddprun", "smddpmprun"});
  });
  std::for_each(argv.begin(), program, [](std::string& word) {
    if (word.size() > 4 && word[0] == '-' && isalpha(static_cast<unsigned char>(word[1])) != 0)
      word.insert(0, "-");
  });
  return mpirun;
}

}  // namespace

Outcome lead_mpi(const LaunchPlan& plan, const Command& mpirun) {
  const Fd listener = listen_on(INADDR_ANY, leader_port);
  const Sshd sshd(plan.environment);
  const Command command = for_installed_mpirun(mpirun);
  std::vector<Fd> workers;
  std::vector<Lifeline> lifelines;
  while (workers.size() + 1 < plan.distribution_hosts.size()) {
    const auto accepted =
        TEMP_FAILURE_RETRY(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    workers.emplace_back(static_cast<int>(checked(accepted, "accept an MPI worker")));
    lifelines.push_back({workers.back().get(), "an MPI worker"});
  }
  Outcome outcome = execute(command, plan.captures_errors, lifelines);
  for (const Fd& worker : workers) send(worker.get(), done.data(), done.size(), MSG_NOSIGNAL);
  return outcome;
}

void serve_mpi(const LaunchPlan& plan) {
  publish_environment(plan.environment);
  const Sshd sshd(plan.environment);
  Fd leader;
  const bool connected = retry(leader_limit, [&] {
    leader = try_connect(plan.master, leader_port);
    return static_cast<bool>(leader);
  });
  if (!connected) throw TrainingFailure("the MPI leader " + plan.master + " never came up");
  if (wait_for_any({leader.get(), sshd.exit_event()}) == 1) throw TrainingFailure("sshd ended");
  char first = 0;
  if (TEMP_FAILURE_RETRY(read(leader.get(), &first, 1)) != 1) {
    throw TrainingFailure("the MPI leader " + plan.master + " ended before mpirun did");
  }
}

}  // namespace smcluster
