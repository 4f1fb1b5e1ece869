#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace smcluster {

/// The user can fix this by changing the job or the flags. Any other exception blames the machine.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] inline void throw_errno(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), "cannot " + action);
}

/// Passes a system call's result on, or throws "cannot ACTION OBJECT: reason".
template <typename Result>
Result checked(Result result, const char* action, const char* object = nullptr) {
  if (result >= 0) return result;
  const int reason = errno;
  const std::string what = object == nullptr ? action : std::string(action) + " " + object;
  errno = reason;
  throw_errno(what);
}

}  // namespace smcluster
