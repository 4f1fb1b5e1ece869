#include "emulator/plan/volume.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

namespace smcluster {
namespace {

/// The other families have local NVMe disks, and ignore VolumeSizeInGB.
bool uses_volume(const std::string& instance_type) {
  static const RE2 without_disks(R"(ml\.(m4|m5|c4|c5|c5n|p2|p3)\..*)");
  return RE2::FullMatch(instance_type, without_disks);
}

}  // namespace

std::string download_failure(const RunPlan& plan) {
  const uint64_t gigabytes = plan.job().volume_gigabytes;
  for (const auto& host : plan.hosts) {
    if (gigabytes == 0 || host.channels.empty() || !uses_volume(host.instance_type)) continue;
    uint64_t bytes = 0;
    for (const auto& share : host.channels) {
      const Channel& channel = share.data->channel;
      if (channel.mode == "File" && !channel.is_file_system()) bytes += total_size(share.objects());
    }
    const double needed = static_cast<double>(bytes) / (1U << 30U);
    if (needed <= static_cast<double>(gigabytes)) continue;
    return fmt::format(
        "ClientError: Data download failed: the channels give {} {:.1f} GB, and VolumeSizeInGB is "
        "{}. Raise that (--volume-size), shard the data, or use FastFile mode.",
        host.name, needed, gigabytes);
  }
  return {};
}

}  // namespace smcluster
