#pragma once

#include <functional>

#include "launcher/support/files.hpp"

namespace smcluster {

/// Owns the run's scratch folder. A process of its own removes the folder even if this one is
/// killed.
class Keeper {
 public:
  /// `after_death` runs in that process, once this one and every host are gone.
  Keeper(fs::path scratch, const std::function<void()>& after_death);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper();

  /// Whoever holds this descriptor open counts as part of the run.
  int membership() const { return membership_.get(); }

  /// A name for the scratch folder that leaves room for a Unix socket's path below it.
  const fs::path& short_name() const { return short_name_; }

 private:
  void dismiss() const;

  bool remove_scratch() const;
  [[noreturn]] void keep(int members, const std::function<void()>& after_death) const;

  fs::path scratch_;
  fs::path short_name_;
  Fd membership_;
  pid_t process_ = 0;
};

}  // namespace smcluster
