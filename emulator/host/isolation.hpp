#pragma once

#include <memory>

#include "emulator/host/namespaces/probe.hpp"
#include "emulator/storage/objects.hpp"
#include "emulator/storage/path_map.hpp"

namespace smcluster {

enum class IsolationChoice { automatic, namespaces, loopback };

struct NetworkPlan {
  size_t host_count = 0;
  bool isolated = false;  ///< Hosts reach only each other.
  fs::path folder;        ///< Scratch space for this attempt.
};

/// One channel's files for one host.
struct Staging {
  fs::path destination;
  fs::path base;  ///< The folder in which most objects lie under their own keys.
  Selection objects;
  size_t channel_size = 0;  ///< How many objects the channel has, those of other hosts included.
  size_t host_count = 1;
  bool read_only = false;
  bool is_shared_folder = false;  ///< Every host reads and writes `base` itself.
};

/// What one host should see.
struct HostView {
  size_t index = 0;
  std::string name;
  fs::path opt_ml;
  fs::path private_folder;
  PathMap redirected;  ///< The folders that only the preload library shows.
  std::vector<Staging> channels;
  std::vector<fs::path> shared_folders;  ///< These stay the machine's own, even below /tmp.
};

/// Keeps hosts apart. Each attempt calls open_network, then fork_host for each host, and so on in
/// the order below.
class Isolation {
 public:
  virtual ~Isolation() = default;

  virtual bool is_loopback() const = 0;
  const char* name() const { return is_loopback() ? "loopback" : "namespaces"; }
  /// Hosts have consecutive IPv4 addresses from this one.
  virtual uint32_t first_address() const = 0;
  /// The address under which hosts reach the machine's own loopback.
  virtual uint32_t machine_address() const = 0;

  virtual void open_network(const NetworkPlan& plan) = 0;
  /// Like fork(). The child becomes the host's init, and must keep `inherited_descriptor` open.
  virtual pid_t fork_host() = 0;
  virtual int inherited_descriptor() const = 0;
  /// In the init: becomes the host.
  virtual void enter(const HostView& view) = 0;
  /// In the init, before it exits: ends all of the host's other processes.
  virtual void end_processes() = 0;

  /// In the supervisor, once every host has entered.
  virtual void hosts_ready(const std::vector<pid_t>& inits) = 0;
  virtual void add_name(size_t host, const std::string& name) = 0;
  virtual void set_connected(size_t host, bool connected) = 0;
  /// How many have entered the host's link from either side, also while it was cut.
  virtual uint64_t packets_of(size_t host) = 0;
  virtual void close_network() = 0;
};

/// Finds out what the machine allows while the caller prepares the job.
class IsolationChooser {
 public:
  explicit IsolationChooser(IsolationChoice choice);
  /// Call once, before any thread starts. Throws if namespaces were asked for and cannot work.
  std::unique_ptr<Isolation> make();

 private:
  IsolationChoice choice_;
  std::optional<NamespaceProbe> probe_;
};

std::string address_text(uint32_t address);

}  // namespace smcluster
