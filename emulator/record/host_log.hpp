#pragma once

#include <functional>

#include "emulator/record/console.hpp"
#include "emulator/record/secrets.hpp"

namespace smcluster {

using LineObserver = std::function<void(std::string_view line)>;

/// Takes one host's output in pieces of any size, and passes it on masked and in whole lines.
class HostLog {
 public:
  /// The observer may be empty.
  HostLog(fs::path file, std::string prefix, const Secrets& secrets, Console& console,
          LineObserver observer);

  void add(std::string_view bytes);
  void finish();
  const std::string& tail() const { return tail_; }

 private:
  void emit(std::string_view text);
  void show(std::string_view text);
  void show_updates(std::string_view line, bool is_whole, std::string& shown);

  fs::path path_;
  Fd file_;
  std::string prefix_;
  const Secrets& secrets_;
  Console& console_;
  LineObserver observer_;
  std::string pending_;
  std::string tail_;
  std::chrono::steady_clock::time_point next_update_;
};

}  // namespace smcluster
