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

 private:
  void dismiss();

  fs::path scratch_;
  Fd membership_;
  pid_t process_ = 0;
};

}  // namespace smcluster
