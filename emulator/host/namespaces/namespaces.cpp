#include "emulator/host/namespaces/namespaces.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "emulator/guest/protocol.hpp"
#include "emulator/host/loopback/raw_renames.hpp"
#include "emulator/host/namespaces/mounts.hpp"
#include "emulator/host/namespaces/router.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

/// The machine's file without the lines that hold `unwanted`.
std::string machine_file_without(const char* path, std::string_view unwanted) {
  Words lines = access(path, R_OK) == 0 ? split(read_file(path), "\n") : Words();
  std::erase_if(lines, [&](const std::string& line) { return has_text(line, unwanted); });
  return join(lines, "\n") + "\n";
}

class NamespaceIsolation final : public Isolation {
 public:
  NamespaceIsolation() {
    become_privileged();
    set_override_of_permissions(false);
  }

  bool is_loopback() const override { return false; }
  uint32_t first_address() const override { return Router::first_host_address; }
  uint32_t machine_address() const override { return Router::gateway_address; }

  void open_network(const NetworkPlan& plan) override {
    folder_ = plan.folder;
    router_ = std::make_unique<Router>(plan.isolated);
    write_file(folder_ / "hosts",
               fmt::format("{}{} {}\n", machine_file_without("/etc/hosts", "algo-"),
                           address_text(machine_address()), machine_name));
    write_file(
        folder_ / "resolv.conf",
        fmt::format("{}nameserver {}\n", machine_file_without("/etc/resolv.conf", "nameserver"),
                    address_text(Router::dns_address)));
  }

  pid_t fork_host() override { return fork_into_namespaces(); }
  int inherited_descriptor() const override { return router_->namespace_descriptor(); }

  void enter(const HostView& view) override {
    checked(sethostname(view.name.data(), view.name.size()), "set the host's name");
    router_->join_as_host(view.index);
    set_override_of_permissions(true);
    build_host_mounts(view, folder_);
    if (!view.redirected.folders().empty()) redirect_raw_renames(view.redirected);
  }

  /// The kernel does it when a PID namespace's first process exits.
  void end_processes() override {}

  void hosts_ready(const std::vector<pid_t>& inits) override {
    // A host's network outlives its processes, so that what they sent last is still delivered,
    // and peers are refused instead of left waiting.
    for (const pid_t init : inits)
      networks_.push_back(open_file(fmt::format("/proc/{}/ns/net", init), O_RDONLY));
    router_->serve_outside();
  }

  void add_name(size_t host, const std::string& name) override {
    append_file(
        folder_ / "hosts",
        fmt::format("{} {}\n", address_text(first_address() + static_cast<uint32_t>(host)), name));
  }

  void set_connected(size_t host, bool connected) override {
    router_->set_connected(host, connected);
  }

  uint64_t packets_of(size_t host) override { return router_->packets_of(host); }

  void close_network() override {
    router_.reset();
    networks_.clear();
  }

 private:
  fs::path folder_;
  std::unique_ptr<Router> router_;
  std::vector<Fd> networks_;
};

}  // namespace

std::unique_ptr<Isolation> make_namespace_isolation() {
  return std::make_unique<NamespaceIsolation>();
}

}  // namespace smcluster
