#include "emulator/cluster/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "launcher/contract/names.hpp"

namespace smcluster {
namespace {

template <size_t Size>
void store(std::array<char, Size>& field, const std::string& text) {
  if (text.size() + 32 >= Size)
    throw InputError("the path " + text.substr(0, 200) + " is too long");
  text.copy(field.data(), text.size());
}

void add_rule(JobState& state, const std::string& from, const std::string& to,
              bool is_prefix = false) {
  PathRule& rule = state.rules.at(state.rule_count++);
  store(rule.from, from);
  store(rule.to, to);
  rule.is_prefix = is_prefix;
}

void add_rules(JobState& state, const Run& run, const std::string& own) {
  if (state.loopback) {
    add_rule(state, opt_ml::root, run.out / "hosts" / std::string(1, host_placeholder));
    // AWS's MPI hand-shakes leave these markers, whatever TMPDIR says.
    for (const std::string marker : {"/tmp/done.algo-", "/tmp/ready.algo-"})
      add_rule(state, marker, own + marker, true);
  }
  if (!run.checkpoint_root.empty())
    add_rule(state, run.checkpoint_root, own + "/root" + run.checkpoint_root);
  if (!run.has_ssh) return;
  add_rule(state, "/etc/ssh", run.scratch / "ssh");
  add_rule(state, fs::path(state.home.data()) / ".ssh", run.scratch / "ssh");
  add_rule(state, "/etc/environment", own + "/.ssh/environment");
}

}  // namespace

SharedMemory::SharedMemory(const Run& run, size_t attempt, const Isolation& isolation)
    : size_(sizeof(JobState) + run.plan.hosts.size() * sizeof(HostSlot)) {
  const fs::path path = run.attempt_scratch(attempt) / "state";
  // Written out in full, since a full disk would otherwise show as SIGBUS.
  write_file(path, std::string(size_, '\0'), 0600);
  void* memory =
      mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, open_file(path, O_RDWR).get(), 0);
  if (memory == MAP_FAILED) throw_errno("map " + path.string());
  state_ = static_cast<JobState*>(memory);

  const ClusterPlan& plan = run.plan;
  JobState& state = *state_;
  state.loopback = isolation.is_loopback();
  state.network_isolated = plan.job.network_isolation;
  state.dry_run = run.options.dry_run;
  state.studio_name = plan.studio_name;
  state.own_launcher = plan.starter == Starter::own_launcher;
  state.other_launcher = plan.starter == Starter::other_launcher;
  state.host_count = static_cast<uint32_t>(plan.hosts.size());
  state.first_address = isolation.first_address();
  state.machine_address = isolation.machine_address();
  const std::string own = run.attempt_scratch(attempt) / std::string(1, host_placeholder);
  store(state.entry_point, plan.job.entry_point());
  store(state.library, run.preload_library);
  store(state.python_hook, run.python_hook);
  store(state.home,
        fs::path(value_of(run.host_environment(attempt, 0), "HOME", "/")).lexically_normal());
  store(state.private_folder, own);
  add_rules(state, run, own);
  for (const auto& channel : plan.job.channels) {
    if (!channel.read_only || !state.loopback) continue;
    store(state.read_only.at(state.read_only_count++), fs::path(opt_ml::data) / channel.name);
  }
  for (size_t host = 0; host < plan.hosts.size(); ++host) {
    const Hardware& hardware = plan.group_of(host).hardware;
    new (&slot(host)) HostSlot{hardware.cpus, hardware.gpus, hardware.neurons};
  }
}

SharedMemory::~SharedMemory() {
  munmap(state_, size_);
}

}  // namespace smcluster
