#pragma once

#include <string>
#include <string_view>

namespace smcluster {

/// Keeps, in bounded memory, the part of a program's standard error that explains its failure.
class ErrorCapture {
 public:
  void add(std::string_view bytes);

  /// At most `limit` bytes: the end of the last Python traceback that is not torchrun's own, since
  /// runners print pages after the script's error; without one, the last lines.
  std::string explanation(size_t limit) const;
  bool saw_gloo_abort() const { return saw_gloo_abort_; }

 private:
  std::string recent_;
  bool saw_gloo_abort_ = false;
};

}  // namespace smcluster
