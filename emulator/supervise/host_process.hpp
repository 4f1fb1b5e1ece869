#pragma once

#include <boost/asio/io_context.hpp>
#include <memory>

#include "emulator/host/init_forker.hpp"

namespace smcluster {

/// What a host's init reports, in this order.
class HostListener {
 public:
  virtual ~HostListener() = default;
  virtual void on_message(size_t host, std::string_view message) = 0;
  /// False pauses the host's output until HostProcess::resume_output.
  virtual bool on_output(size_t host, std::string_view bytes) = 0;
  virtual void on_exit(size_t host, int exit_code) = 0;
};

/// The supervisor's end of one host: its init, its control socket and its output.
class HostProcess {
 public:
  HostProcess(boost::asio::io_context& loop, size_t host, ForkedInit init, HostListener& listener);
  ~HostProcess();

  pid_t pid() const;
  void send(Order order);
  void resume_output();

 private:
  struct Handles;
  void watch_messages();
  void watch_exit();
  bool read_message();
  size_t read_output(bool& may_go_on);

  size_t host_;
  HostListener& listener_;
  std::unique_ptr<Handles> handles_;
};

}  // namespace smcluster
