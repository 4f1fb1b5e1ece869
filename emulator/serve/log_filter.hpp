#pragma once

#include <memory>

#include "launcher/support/text.hpp"

namespace re2 {
class RE2;
}

namespace smcluster::api {

/// A filter pattern of CloudWatch Logs, for unstructured lines.
class LogFilter {
 public:
  /// Throws ApiError for a pattern over JSON or columns.
  explicit LogFilter(std::string_view pattern);

  bool matches(const std::string& line) const;

 private:
  Words required_;
  Words excluded_;
  Words alternatives_;
  std::shared_ptr<re2::RE2> regex_;
};

}  // namespace smcluster::api
