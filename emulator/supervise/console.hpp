#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "launcher/support/files.hpp"

namespace smcluster {

/// smcluster's own output. A thread writes it, so that a reader who is slow, stuck or gone never
/// keeps the supervisor from its timers and signals.
class Console {
 public:
  explicit Console(int descriptor);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  /// What goes before each of a host's lines, padded for names up to `width` long.
  std::string prefix(const std::string& host, size_t index, size_t width) const;
  void write(std::string_view text);
  /// A line of smcluster's own.
  void say(const std::string& line) { write("smcluster: " + line + "\n"); }

  /// Waits until the reader has all that was written, or has been given up on.
  void flush();

  /// While there is none, the caller should stop reading hosts' output until `room_event`.
  bool has_room();
  int room_event() const { return room_event_.get(); }
  void clear_room_event() const;
  /// From now on, what the reader does not take is dropped.
  void stop_waiting_for_reader();

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::string queued;
    bool closing = false;
    bool finished = false;
  };
  static void write_queue(const std::shared_ptr<Shared>& shared, int descriptor, int room_event);

  int descriptor_;
  bool colour_;
  bool impatient_ = false;
  Fd room_event_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::thread writer_;
};

}  // namespace smcluster
