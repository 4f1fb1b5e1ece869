#include "emulator/host/host_files.hpp"

#include "emulator/storage/pipe_feeder.hpp"

namespace smcluster {

void create_host_files(const HostSpec& host) {
  for (const auto& folder : host.folders)
    checked(mkdir(folder.c_str(), 0755), "create", folder.c_str());
  for (const auto& file : host.files) write_file(file.path, file.text(), file.mode);
  for (const auto& link : host.links) fs::create_symlink(link.target, link.path);
  copy_source(*host.source, host.root / "code");
  for (const auto& channel : host.channels) {
    const Channel& given = channel.data->channel;
    if (given.is_pipe()) make_epoch_fifo(host.data_folder(), given.name, 0);
  }
  if (!host.checkpoint_folder.empty()) fs::create_directories(host.checkpoint_folder);
  if (host.checkpoint_store.empty()) return;
  Objects stored;
  list_objects(host.checkpoint_store, "", stored);
  copy_objects(select_all(stored), host.checkpoint_folder);
}

std::vector<ChannelSpec> channels_to_stage(const HostSpec& host) {
  std::vector<ChannelSpec> channels = host.channels;
  std::erase_if(channels, [](const ChannelSpec& channel) {
    return !channel.is_delivered || channel.data->channel.is_pipe();
  });
  return channels;
}

}  // namespace smcluster
