#pragma once

#include <functional>

#include "emulator/plan/machine_facts.hpp"

namespace smcluster {

/// Names a new scratch folder below TMPDIR, and makes nothing.
ScratchLayout choose_scratch(const Environment& caller, const std::string& token);

/// Owns the run's scratch folder. A process of its own removes the folder even if this one is
/// killed.
class Keeper {
 public:
  explicit Keeper(ScratchLayout scratch) : scratch_(std::move(scratch)) {}
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper();

  /// Makes the folder, the first time. `after_death` runs in the keeper's process once this one and
  /// every host are gone, and sees this one's memory as it is now.
  void keep(const std::function<void()>& after_death);

  /// Whoever holds this descriptor open counts as part of the run.
  int membership() const { return members_.write.get(); }

 private:
  void create_scratch() const;
  bool remove_scratch() const;
  void dismiss() const;
  [[noreturn]] void outlive(const std::function<void()>& after_death) const;

  ScratchLayout scratch_;
  Pipe members_ = make_pipe();
  pid_t process_ = 0;
};

}  // namespace smcluster
