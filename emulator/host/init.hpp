#pragma once

#include <sys/resource.h>

#include "emulator/guest/protocol.hpp"
#include "emulator/host/isolation.hpp"

namespace smcluster {

/// The supervisor's messages to a host's init, one byte each. Closing the socket means `kill`.
enum class Order : char { start = 's', terminate = 't', kill = 'k', pause = 'p', resume = 'r' };

/// An init's messages: this, once; or at any time the text of an error, after which it exits.
inline constexpr std::string_view init_is_ready = "ready";

struct InitContext {
  const HostSpec& host;
  const Isolation& isolation;
  HostSlot& slot;
  int network;        ///< Network::descriptor.
  int control;        ///< A SOCK_SEQPACKET socket to the supervisor.
  int output;         ///< Takes the host's standard output and error.
  int keeper;         ///< Must stay open for as long as the host has processes.
  rlimit open_files;  ///< The caller's limit, which the supervisor raised for itself.
};

/// The life of a host's first process: it builds the host, runs its command when told to, and
/// exits with that command's code once all of the host's processes are gone. Signals must be
/// blocked.
[[noreturn]] void run_host_init(const InitContext& context);

}  // namespace smcluster
