// The kernel's own cost for N hosts: each gets its namespaces, /proc, a veth on one bridge with an
// address, and runs /bin/true once all exist. Nothing of smcluster is linked in.

#include <arpa/inet.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <string>

namespace {

constexpr int bridge = 2;
constexpr int eth0 = 3;

void must(bool succeeded, const char* step) {
  if (succeeded) return;
  perror(step);
  _exit(1);
}

/// Sends one request to the caller's network namespace.
template <typename Header, typename Fill>
void request(uint16_t type, const Header& header, Fill fill) {
  alignas(8) std::array<char, 4096> buffer{};
  nlmsghdr* message = mnl_nlmsg_put_header(buffer.data());
  message->nlmsg_type = type;
  message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE;
  *static_cast<Header*>(mnl_nlmsg_put_extra_header(message, sizeof header)) = header;
  fill(message);
  mnl_socket* socket = mnl_socket_open(NETLINK_ROUTE);
  mnl_socket_sendto(socket, message, message->nlmsg_len);
  const ssize_t size = mnl_socket_recvfrom(socket, buffer.data(), buffer.size());
  must(mnl_cb_run(buffer.data(), static_cast<size_t>(size), 0, 0, nullptr, nullptr) >= 0,
       "netlink");
  mnl_socket_close(socket);
}

ifinfomsg link_up(int index) {
  return {.ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
}

void add_veth(int host, pid_t owner) {
  request(RTM_NEWLINK, link_up(10 + host), [&](nlmsghdr* message) {
    mnl_attr_put_u32(message, IFLA_MASTER, bridge);
    nlattr* info = mnl_attr_nest_start(message, IFLA_LINKINFO);
    mnl_attr_put_strz(message, IFLA_INFO_KIND, "veth");
    nlattr* data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
    nlattr* peer = mnl_attr_nest_start(message, VETH_INFO_PEER);
    static_cast<ifinfomsg*>(mnl_nlmsg_put_extra_header(message, sizeof(ifinfomsg)))->ifi_index =
        eth0;
    mnl_attr_put_strz(message, IFLA_IFNAME, "eth0");
    mnl_attr_put_u32(message, IFLA_NET_NS_PID, static_cast<uint32_t>(owner));
    for (nlattr* nest : {peer, data, info}) mnl_attr_nest_end(message, nest);
  });
}

void disable_ipv6() {
  std::ofstream("/proc/sys/net/ipv6/conf/default/disable_ipv6") << 1;
}

[[noreturn]] void be_host(int host, const std::array<int, 2>& gate) {
  close(gate[1]);
  must(sethostname("host", 4) == 0 && mount("proc", "/proc", "proc", 0, nullptr) == 0, "mount");
  char none = 0;
  must(read(gate[0], &none, 1) == 0, "wait");
  std::ofstream("/proc/sys/net/ipv6/conf/all/disable_ipv6") << 1;
  for (const int link : {1, eth0}) request(RTM_NEWLINK, link_up(link), [](nlmsghdr*) {});
  request(RTM_NEWADDR, ifaddrmsg{AF_INET, 16, 0, 0, eth0}, [&](nlmsghdr* message) {
    mnl_attr_put_u32(message, IFA_LOCAL, htonl(0x0a000001U + static_cast<uint32_t>(host)));
  });
  execl("/bin/true", "true", nullptr);
  _exit(1);
}

}  // namespace

int main(int count, char** arguments) {
  must(count == 2, "usage: bare-hosts N");
  const std::string user = "0 " + std::to_string(getuid()) + " 1";
  must(unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0, "unshare");
  std::ofstream("/proc/self/uid_map") << user;
  disable_ipv6();
  request(RTM_NEWLINK, link_up(bridge), [](nlmsghdr* message) {
    nlattr* info = mnl_attr_nest_start(message, IFLA_LINKINFO);
    mnl_attr_put_strz(message, IFLA_INFO_KIND, "bridge");
    mnl_attr_nest_end(message, info);
  });
  std::array<int, 2> gate{};
  must(pipe2(gate.data(), O_CLOEXEC) == 0, "pipe");
  for (int host = 0; host < std::atoi(arguments[1]); ++host) {
    const long flags = CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWUTS | SIGCHLD;
    const auto pid = static_cast<pid_t>(syscall(SYS_clone, flags, 0, 0, 0, 0));
    must(pid >= 0, "clone");
    if (pid == 0) be_host(host, gate);
    add_veth(host, pid);
  }
  close(gate[1]);
  for (int status = 0; wait(&status) > 0;) must(status == 0, "a host");
  return 0;
}
