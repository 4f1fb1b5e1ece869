#include "emulator/cluster/keeper.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "emulator/isolation/processes.hpp"
#include "emulator/storage/file_tree.hpp"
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

Keeper::Keeper(fs::path scratch, const std::function<void()>& after_death)
    : scratch_(std::move(scratch)), short_name_(scratch_) {
  constexpr size_t short_enough = 36;
  if (scratch_.string().size() > short_enough && access("/tmp", W_OK) == 0)
    short_name_ = "/tmp" / scratch_.filename();
  Pipe members = make_pipe();
  process_ = checked(fork(), "start a process");
  if (process_ == 0) keep(members.read.get(), after_death);
  // A signal for the caller's whole process group must miss it, from before the folder exists.
  setpgid(process_, process_);
  membership_ = std::move(members.write);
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
