#include "emulator/host/init_forker.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "emulator/common/descriptor_passing.hpp"
#include "emulator/common/signal_block.hpp"
#include "emulator/host/processes.hpp"

// A request is a host's index, with the network's descriptor. The answer is the init's pid, with
// its control socket and its output; or the text of an error, with no descriptor.

namespace smcluster {
namespace {

void answer_request(const InitForker::Setup& setup, const Parcel& request, const Fd& socket) {
  const size_t host = std::stoul(request.text);
  const SocketPair control = make_socket_pair();
  const Pipe output = make_pipe();
  // As the supervisor's child, the init is its to wait for, and dies with it.
  const pid_t pid = fork_with(setup.isolation.clone_flags() | CLONE_PARENT);
  if (pid == 0) {
    run_host_init({.host = setup.hosts[host],
                   .isolation = setup.isolation,
                   .slot = setup.slots[host],
                   .network = request.descriptors.at(0).get(),
                   .control = control.other.get(),
                   .output = output.write.get(),
                   .keeper = setup.keeper,
                   .open_files = setup.open_files});
  }
  send_parcel(socket, std::to_string(pid), {control.own.get(), output.read.get()});
}

void answer_requests(const InitForker::Setup& setup, const Fd& socket) {
  prctl(PR_SET_NAME, "init-forker");
  leave_standard_streams();
  close_descriptors_except({socket.get(), setup.keeper});
  while (true) {
    const Parcel request = receive_parcel(socket);
    if (request.text.empty()) return;
    try {
      answer_request(setup, request, socket);
    } catch (const std::exception& error) {
      send_parcel(socket, error.what(), {});
    }
  }
}

}  // namespace

InitForker::InitForker(const Setup& setup) {
  SocketPair sockets = make_socket_pair();
  const SignalBlock block;  // For good, in the child and in every init.
  process_ = checked(fork(), "start a process");
  if (process_ == 0) {
    try {
      answer_requests(setup, sockets.other);
    } catch (const std::exception&) {
      _exit(1);  // The supervisor is gone.
    }
    _exit(0);
  }
  socket_ = std::move(sockets.own);
}

InitForker::~InitForker() {
  kill(process_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(process_, nullptr, 0));
}

ForkedInit InitForker::fork_init(size_t host, int network) const {
  send_parcel(socket_, std::to_string(host), {network});
  Parcel answer = receive_parcel(socket_);
  if (answer.text.empty()) throw std::runtime_error("the process that starts hosts was killed");
  if (answer.descriptors.empty()) throw std::runtime_error(answer.text);
  return {.pid = std::stoi(answer.text),
          .control = std::move(answer.descriptors.at(0)),
          .output = std::move(answer.descriptors.at(1))};
}

}  // namespace smcluster
