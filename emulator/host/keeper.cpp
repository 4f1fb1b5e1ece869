#include "emulator/host/keeper.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "emulator/common/file_tree.hpp"
#include "emulator/host/processes.hpp"
#include "launcher/run/network.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {

ScratchLayout choose_scratch(const Environment& caller, const std::string& token) {
  constexpr size_t short_enough = 36;
  const std::string temporary = value_of(caller, "TMPDIR");
  const fs::path root = fs::weakly_canonical(fs::absolute(temporary.empty() ? "/tmp" : temporary)) /
                        ("smcluster-" + token);
  const std::string& name = root.native();
  if (name.size() <= short_enough && shell_quote(name) == name && !has_text(name, ":"))
    return {.root = root, .short_root = root};
  for (const fs::path folder : {"/tmp", "/var/tmp"}) {
    if (access(folder.c_str(), W_OK) == 0)
      return {.root = root, .short_root = folder / root.filename()};
  }
  return {.root = root, .short_root = root};
}

Keeper::~Keeper() {
  if (process_ == 0) return;
  remove_scratch();
  dismiss();
}

void Keeper::keep(const std::function<void()>& after_death) {
  const pid_t successor = checked(fork(), "start a process");
  if (successor == 0) outlive(after_death);
  // A signal for the caller's whole process group must miss it, from before the folder exists.
  setpgid(successor, successor);
  const bool is_first = process_ == 0;
  if (!is_first) dismiss();
  process_ = successor;
  if (is_first) create_scratch();
}

void Keeper::create_scratch() const {
  if (mkdir(scratch_.root.c_str(), 0700) != 0)
    throw_errno("create " + scratch_.root.string() + "; point TMPDIR at a folder with room");
  if (scratch_.short_root != scratch_.root) fs::create_symlink(scratch_.root, scratch_.short_root);
}

bool Keeper::remove_scratch() const {
  return remove_tree(scratch_.short_root) && remove_tree(scratch_.root);
}

void Keeper::dismiss() const {
  kill(process_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(process_, nullptr, 0));
}

void Keeper::outlive(const std::function<void()>& after_death) const {
  int exit_code = 0;
  try {
    prctl(PR_SET_NAME, "run-keeper");
    leave_standard_streams();
    close_descriptors_except({members_.read.get()});
    wait_for_any({members_.read.get()});
    // A PID namespace's last processes die just after its init has closed its descriptors.
    retry(std::chrono::seconds(5), [&] { return remove_scratch(); });
    after_death();
  } catch (const std::exception&) {
    exit_code = 1;
  }
  _exit(exit_code);
}

}  // namespace smcluster
