#pragma once

#include <functional>

#include "launcher/support/files.hpp"

namespace smcluster {

/// Owns the run's scratch folder. A process of its own removes the folder even if this one is
/// killed.
class Keeper {
 public:
  explicit Keeper(fs::path scratch);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper();

  /// `work` runs in that process once this one and every host are gone, and sees this one's memory
  /// as it is now.
  void after_death(const std::function<void()>& work);

  /// Whoever holds this descriptor open counts as part of the run.
  int membership() const { return members_.write.get(); }

  /// A name for the scratch folder that leaves room for a Unix socket's path below it, and that
  /// can stand in PATH and LD_PRELOAD.
  const fs::path& short_name() const { return short_name_; }

 private:
  void dismiss() const;

  bool remove_scratch() const;
  [[noreturn]] void keep(int members, const std::function<void()>& after_death) const;

  fs::path scratch_;
  fs::path short_name_;
  Pipe members_ = make_pipe();
  pid_t process_ = 0;
};

}  // namespace smcluster
