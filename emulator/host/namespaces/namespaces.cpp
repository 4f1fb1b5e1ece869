#include "emulator/host/namespaces/namespaces.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "emulator/guest/protocol.hpp"
#include "emulator/host/namespaces/mounts.hpp"
#include "emulator/host/namespaces/router.hpp"
#include "emulator/host/raw_renames.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

/// The machine's file without the lines that hold `unwanted`.
std::string machine_file_without(const char* path, std::string_view unwanted) {
  Words lines = access(path, R_OK) == 0 ? split(read_file(path), "\n") : Words();
  std::erase_if(lines, [&](const std::string& line) { return has_text(line, unwanted); });
  return join(lines, "\n") + "\n";
}

class RoutedNetwork final : public Network {
 public:
  explicit RoutedNetwork(const HostSpec& any_host)
      : folder_(any_host.network_files), router_(any_host.is_network_isolated) {
    fs::create_directory(folder_);
    write_file(folder_ / "hosts",
               fmt::format("{}{} {}\n", machine_file_without("/etc/hosts", "algo-"),
                           address_text(Router::gateway_address), machine_name));
    write_file(
        folder_ / "resolv.conf",
        fmt::format("{}nameserver {}\n", machine_file_without("/etc/resolv.conf", "nameserver"),
                    address_text(Router::dns_address)));
  }

  int descriptor() const override { return router_.namespace_descriptor(); }

  void hosts_ready(const std::vector<pid_t>& inits) override {
    // A host's network outlives its processes, so that what they sent last is still delivered,
    // and peers are refused instead of left waiting.
    for (const pid_t init : inits)
      networks_.push_back(open_file(fmt::format("/proc/{}/ns/net", init), O_RDONLY));
    router_.serve_outside();
  }

  void add_name(const HostSpec& host) override {
    append_file(folder_ / "hosts", fmt::format("{} {}\n", address_text(host.address), host.name));
  }

  void set_connected(size_t host, bool connected) override {
    router_.set_connected(host, connected);
  }

  uint64_t packets_of(size_t host) override { return router_.packets_of(host); }

 private:
  fs::path folder_;
  std::vector<Fd> networks_;
  Router router_;
};

class NamespaceIsolation final : public Isolation {
 public:
  NamespaceIsolation() {
    become_privileged();
    set_override_of_permissions(false);
  }

  IsolationTraits traits() const override {
    return {.name = "namespaces",
            .first_address = Router::first_host_address,
            .machine_address = Router::gateway_address,
            .has_own_network = true,
            .has_own_mounts = true};
  }

  std::unique_ptr<Network> open_network(const HostSpec& any_host) override {
    return std::make_unique<RoutedNetwork>(any_host);
  }

  int clone_flags() const override { return namespaces_from_birth; }

  void enter(const HostSpec& host, int network) const override {
    checked(sethostname(host.name.data(), host.name.size()), "set the host's name");
    Router::join_as_host(network, host.index, host.is_network_isolated);
    set_override_of_permissions(true);
    build_host_mounts(host);
    if (!host.redirected.folders().empty()) redirect_raw_renames(host.redirected);
  }

  /// The kernel does it when a PID namespace's first process exits.
  void end_processes() const override {}
};

}  // namespace

std::unique_ptr<Isolation> make_namespace_isolation() {
  return std::make_unique<NamespaceIsolation>();
}

}  // namespace smcluster
