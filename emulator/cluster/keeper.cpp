#include "emulator/cluster/keeper.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "emulator/common/file_tree.hpp"
#include "emulator/host/processes.hpp"
#include "launcher/run/network.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
bool Keeper::remove_scratch() const {
  return remove_tree(short_name_) && remove_tree(scratch_);
}

void Keeper::keep(int members, const std::function<void()>& after_death) const {
  int exit_code = 0;
  try {
    prctl(PR_SET_NAME, "run-keeper");
    // Whoever reads smcluster's output must see it end.
    for (int standard = 0; standard < 3; ++standard) dup2(open("/dev/null", O_RDWR), standard);
    close_descriptors_except({members});
    wait_for_any({members});
    // A PID namespace's last processes die just after its init has closed its descriptors.
    retry(std::chrono::seconds(5), [&] { return remove_scratch(); });
    after_death();
  } catch (const std::exception&) {
    exit_code = 1;
  }
  _exit(exit_code);
}

void Keeper::after_death(const std::function<void()>& work) {
  const pid_t successor = checked(fork(), "start a process");
  if (successor == 0) keep(members_.read.get(), work);
  // A signal for the caller's whole process group must miss it.
  setpgid(successor, successor);
  if (process_ != 0) dismiss();
  process_ = successor;
}

Keeper::Keeper(fs::path scratch) : scratch_(std::move(scratch)), short_name_(scratch_) {
  constexpr size_t short_enough = 36;
  const std::string name = scratch_;
  if (name.size() > short_enough || shell_quote(name) != name || has_text(name, ":")) {
    for (const fs::path folder : {"/var/tmp", "/tmp"}) {
      if (access(folder.c_str(), W_OK) == 0) short_name_ = folder / scratch_.filename();
    }
  }
  after_death([] {});
  if (mkdir(scratch_.c_str(), 0700) == 0) {
    if (short_name_ != scratch_ && symlink(scratch_.c_str(), short_name_.c_str()) != 0)
      short_name_ = scratch_;
    return;
  }
  const std::error_code error(errno, std::generic_category());
  dismiss();
  throw std::system_error(
      error, "cannot create " + scratch_.string() + "; point TMPDIR at a folder with room");
}

Keeper::~Keeper() {
  remove_scratch();
  dismiss();
}

void Keeper::dismiss() const {
  kill(process_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(process_, nullptr, 0));
}

}  // namespace smcluster
