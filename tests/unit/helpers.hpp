#pragma once

#include <gmock/gmock.h>

#include <random>

#include "emulator/common/file_tree.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class TemporaryFolder {
 public:
  TemporaryFolder() { fs::create_directory(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { remove_tree(path_); }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_ = fs::temp_directory_path() / ("unit-" + random_token(10));
};

/// Up to `most` of the pieces, joined.
inline std::string random_text(std::mt19937& random, const Words& pieces, unsigned most) {
  std::string text;
  for (auto count = random() % (most + 1); count > 0; --count)
    text += pieces[random() % pieces.size()];
  return text;
}

/// The message of the InputError that the call throws; empty if it throws none.
template <typename Call>
std::string refusal_of(Call call) {
  try {
    call();
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

}  // namespace smcluster
