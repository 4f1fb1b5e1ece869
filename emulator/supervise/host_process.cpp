#include "emulator/supervise/host_process.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <boost/asio/posix/stream_descriptor.hpp>

#include "emulator/common/boost_process.hpp"
#include "launcher/support/child.hpp"

namespace smcluster {
namespace {

namespace asio = boost::asio;
using Descriptor = asio::posix::stream_descriptor;
using boost::system::error_code;

constexpr size_t default_pipe_size = 65536;
constexpr size_t large_pipe_size = 1 << 20;

}  // namespace

struct HostProcess::Handles {
  bp::process init;
  Descriptor control;
  Descriptor output;
};

HostProcess::HostProcess(asio::io_context& loop, size_t host, ForkedInit init,
                         HostListener& listener)
    : host_(host),
      listener_(listener),
      handles_(new Handles{.init = bp::process(loop.get_executor(), init.pid),
                           .control = {loop, init.control.release()},
                           .output = {loop, init.output.release()}}) {
  handles_->output.native_non_blocking(true);
  watch_messages();
  resume_output();
  watch_exit();
}

HostProcess::~HostProcess() = default;

pid_t HostProcess::pid() const {
  return handles_->init.id();
}

void HostProcess::send(Order order) {
  ::send(handles_->control.native_handle(), &order, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool HostProcess::read_message() {
  std::array<char, 8192> message{};
  const ssize_t size =
      recv(handles_->control.native_handle(), message.data(), message.size(), MSG_DONTWAIT);
  if (size > 0) listener_.on_message(host_, {message.data(), static_cast<size_t>(size)});
  return size > 0;
}

void HostProcess::watch_messages() {
  handles_->control.async_wait(Descriptor::wait_read, [this](error_code cancelled) {
    if (!cancelled && read_message()) watch_messages();
  });
}

size_t HostProcess::read_output(bool& may_go_on) {
  static std::array<char, size_t{256} * 1024> buffer;
  const int pipe = handles_->output.native_handle();
  const ssize_t size = read(pipe, buffer.data(), buffer.size());
  may_go_on = size < 0 && (errno == EAGAIN || errno == EINTR);
  if (size <= 0) return 0;
  // Only a host that fills its pipe gets a larger one, since users have a budget of them.
  if (static_cast<size_t>(size) == default_pipe_size) fcntl(pipe, F_SETPIPE_SZ, large_pipe_size);
  may_go_on = listener_.on_output(host_, {buffer.data(), static_cast<size_t>(size)});
  return static_cast<size_t>(size);
}

void HostProcess::resume_output() {
  handles_->output.async_wait(Descriptor::wait_read, [this](error_code cancelled) {
    bool may_go_on = false;
    if (!cancelled && handles_->output.is_open()) read_output(may_go_on);
    if (may_go_on) resume_output();
  });
}

void HostProcess::watch_exit() {
  handles_->init.async_wait([this](error_code error, int /*code_or_signal*/) {
    if (error == asio::error::operation_aborted) return;
    if (error) throw std::system_error(error, "cannot wait for a host");
    while (read_message()) continue;
    // The pipe's end may never come, if another user's process inherited it.
    bool ignored = false;
    for (size_t rest = 0, size = 1; size > 0 && rest <= large_pipe_size; rest += size)
      size = read_output(ignored);
    handles_->control.close();
    handles_->output.close();
    listener_.on_exit(host_, exit_code_of(handles_->init.native_exit_code()));
  });
}

}  // namespace smcluster
