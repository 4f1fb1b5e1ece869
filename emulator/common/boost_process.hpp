#pragma once

// GCC 12 sees an overflow that cannot happen where the launcher assigns a list to a vector.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif
// In Boost 1.81, the other headers need this one first.
#include <boost/process/v2/error.hpp>
//
#include <boost/asio/io_context.hpp>
#include <boost/process/v2/process.hpp>
#include <boost/process/v2/stdio.hpp>
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

#include "launcher/support/environment.hpp"

namespace smcluster {

namespace bp = boost::process::v2;

/// In place of bp::process_environment, which Boost 1.81 declares and does not define.
class WithEnvironment {
 public:
  explicit WithEnvironment(const Environment& environment)
      : variables_(to_assignments(environment)) {}

  boost::system::error_code on_setup(auto& launcher, const auto&... /*command*/) {
    pointers_ = c_array(variables_);
    launcher.env = pointers_.data();
    return {};
  }

 private:
  Words variables_;
  std::vector<char*> pointers_;
};

}  // namespace smcluster
