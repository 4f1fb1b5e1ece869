#include "emulator/storage/pipe_feeder.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>

#include "emulator/storage/archive.hpp"

namespace smcluster {
namespace {

constexpr uint64_t max_record_size = (uint64_t{1} << 29) - 1;

fs::path fifo_path(const fs::path& data_folder, const std::string& channel, uint64_t epoch) {
  return data_folder / (channel + "_" + std::to_string(epoch));
}

class Epoch {
 public:
  Epoch(const Channel& channel, const fs::path& fifo)
      : channel_(channel), fifo_(open_file(fifo, O_WRONLY)) {
    fcntl(fifo_.get(), F_SETPIPE_SZ, 1 << 20);
  }

  void send_text(std::string_view text) {
    send_record(text.size(), [&] { write(text); });
  }

  void send_file(const std::string& path) {
    if (channel_.gzip) return send_unzipped(path);
    const Fd file = open_file(path, O_RDONLY);
    send_record(fs::file_size(path), [&] {
      while (checked(sendfile(fifo_.get(), file.get(), nullptr, 1 << 30), "stream", path.c_str()) >
             0)
        continue;
    });
  }

 private:
  void write(std::string_view bytes) { write_all(fifo_.get(), bytes, "a Pipe channel"); }

  void send_unzipped(const std::string& path) {
    // A record states its size first. Counting by a first pass keeps memory flat.
    uint64_t size = 0;
    if (channel_.record_io) read_gzip(path, [&](std::string_view piece) { size += piece.size(); });
    send_record(size, [&] { read_gzip(path, [&](std::string_view piece) { write(piece); }); });
  }

  void send_record(uint64_t size, const std::function<void()>& send_payload) {
    if (channel_.record_io) write(record_io_header(size));
    send_payload();
    if (channel_.record_io) write(std::string(-size % 4, '\0'));
  }

  const Channel& channel_;
  Fd fifo_;
};

void send_epoch(const ChannelData& data, const Selection& share, const fs::path& fifo) {
  Epoch epoch(data.channel, fifo);
  for (const Object* object : share) {
    if (data.lines.empty()) {
      epoch.send_file(object->source);
      continue;
    }
    for (const auto& attribute : data.lines[static_cast<size_t>(object - data.objects.data())]) {
      attribute.file.empty() ? epoch.send_text(attribute.text) : epoch.send_file(attribute.file);
    }
  }
}

}  // namespace

fs::path make_epoch_fifo(const fs::path& data_folder, const std::string& channel, uint64_t epoch) {
  fs::path fifo = fifo_path(data_folder, channel, epoch);
  checked(mkfifo(fifo.c_str(), 0644), "create the FIFO", fifo.c_str());
  return fifo;
}

void feed_pipe(const ChannelData& data, const fs::path& data_folder, size_t place,
               size_t host_count) {
  fs::path fifo = fifo_path(data_folder, data.channel.name, 0);
  for (uint64_t epoch = 0;; fifo = make_epoch_fifo(data_folder, data.channel.name, ++epoch)) {
    try {
      send_epoch(data, data.deal(place, host_count, epoch), fifo);
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::broken_pipe) throw;  // A reader may close early.
    }
  }
}

std::string record_io_header(uint64_t size) {
  if (size > max_record_size)
    throw InputError("a RecordIO record holds under 512 MB; split the larger objects");
  std::string header;
  for (const uint64_t word : {uint64_t{0xced7230a}, size}) {
    for (unsigned byte = 0; byte < 4; ++byte) header += static_cast<char>(word >> (8 * byte));
  }
  return header;
}

}  // namespace smcluster
