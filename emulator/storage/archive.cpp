#include "emulator/storage/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <isa-l/igzip_lib.h>

#include <memory>

#include "emulator/common/file_tree.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

constexpr size_t piece_size = size_t{1} << 18;

using Archive = std::unique_ptr<archive, int (*)(archive*)>;
using Entry = std::unique_ptr<archive_entry, void (*)(archive_entry*)>;

std::string error_of(archive* handle) {
  const char* text = archive_error_string(handle);
  return text != nullptr ? text : "it is damaged";
}

/// gzip by ISA-L, which is many times faster than zlib.
class GzipWriter {
 public:
  explicit GzipWriter(PendingFile& file) : file_(file) {
    isal_deflate_init(stream_.get());
    stream_->gzip_flag = IGZIP_GZIP;
    stream_->level = 1;
    stream_->level_buf = work_.data();
    stream_->level_buf_size = static_cast<uint32_t>(work_.size());
  }

  void write(const void* bytes, size_t size, bool last) {
    stream_->next_in = static_cast<uint8_t*>(const_cast<void*>(bytes));
    stream_->avail_in = static_cast<uint32_t>(size);
    stream_->end_of_stream = last ? 1 : 0;
    while (last ? stream_->internal_state.state != ZSTATE_END : stream_->avail_in > 0) {
      stream_->next_out = reinterpret_cast<uint8_t*>(output_.data());
      stream_->avail_out = static_cast<uint32_t>(output_.size());
      if (isal_deflate(stream_.get()) != COMP_OK) throw std::runtime_error("cannot compress");
      file_.write({output_.data(), output_.size() - stream_->avail_out});
    }
  }

  /// libarchive's callback. Exceptions must not pass through C.
  static la_ssize_t on_data(archive* /*tar*/, void* self, const void* bytes, size_t size) {
    auto* writer = static_cast<GzipWriter*>(self);
    if (!writer->accepts_data) return -1;
    try {
      writer->write(bytes, size, false);
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      writer->failure = std::current_exception();
      return -1;
    }
  }

  std::exception_ptr failure;
  bool accepts_data = true;

 private:
  PendingFile& file_;
  std::unique_ptr<isal_zstream> stream_ = std::make_unique<isal_zstream>();
  std::vector<uint8_t> work_ = std::vector<uint8_t>(ISAL_DEF_LVL1_DEFAULT);
  std::vector<char> output_ = std::vector<char>(2 * piece_size);
};

Entry describe(const Member& member) {
  struct stat status {};
  checked(lstat(member.source.c_str(), &status), "read", member.source.c_str());
  Entry entry(archive_entry_new(), archive_entry_free);
  archive_entry_copy_stat(entry.get(), &status);
  archive_entry_copy_pathname(entry.get(), member.name.c_str());
  if (S_ISLNK(status.st_mode))
    archive_entry_copy_symlink(entry.get(), fs::read_symlink(member.source).c_str());
  return entry;
}

fs::path place_inside(const fs::path& folder, const fs::path& name, const fs::path& archive) {
  if (name.is_absolute() || has_item(name, fs::path(".."))) {
    throw InputError(
        fmt::format("{} holds {}, which lies outside its folder; pack it again with "
                    "`tar czf ARCHIVE -C FOLDER .`",
                    archive.string(), name.string()));
  }
  return folder / name;
}

}  // namespace

void pack_archive(const std::vector<Member>& members, const fs::path& archive,
                  const Progress& progress) {
  PendingFile file(archive);
  GzipWriter gzip(file);
  // Freeing a writer would first pad an unfinished member to its full size.
  const auto free_writer = [&gzip](struct archive* handle) {
    gzip.accepts_data = false;
    archive_write_free(handle);
  };
  const std::unique_ptr<struct archive, decltype(free_writer)> tar(archive_write_new(),
                                                                   free_writer);
  const auto check = [&](la_ssize_t result) {
    if (gzip.failure) std::rethrow_exception(gzip.failure);
    if (result < ARCHIVE_WARN)
      throw std::runtime_error("cannot pack " + archive.string() + ": " + error_of(tar.get()));
  };
  archive_write_set_format_gnutar(tar.get());
  archive_write_set_bytes_per_block(tar.get(), piece_size);
  archive_write_set_bytes_in_last_block(tar.get(), 512);
  check(archive_write_open(tar.get(), &gzip, nullptr, GzipWriter::on_data, nullptr));

  std::vector<char> piece(piece_size);
  uint64_t packed = 0;
  for (const auto& member : members) {
    const Entry entry = describe(member);
    check(archive_write_header(tar.get(), entry.get()));
    if (archive_entry_filetype(entry.get()) != AE_IFREG) continue;
    const Fd source = open_file(member.source, O_RDONLY);
    while (const size_t size =
               read_some(source.get(), piece.data(), piece.size(), member.source.c_str())) {
      check(archive_write_data(tar.get(), piece.data(), size));
      progress(packed += size);
    }
  }
  check(archive_write_close(tar.get()));
  gzip.write(nullptr, 0, true);
  file.commit();
}

void unpack_archive(const fs::path& archive, const fs::path& folder) {
  fs::create_directories(folder);
  const fs::path root = fs::canonical(folder);
  const Archive tar(archive_read_new(), archive_read_free);
  const auto check = [&](int result) {
    if (result >= ARCHIVE_WARN) return result;
    const std::string message =
        fmt::format("cannot unpack {}: {}", archive.string(), error_of(tar.get()));
    if (archive_errno(tar.get()) == ENOSPC) throw std::runtime_error(message);
    throw InputError(message + "; give a folder, or a .tar.gz of one");
  };
  archive_read_support_filter_gzip(tar.get());
  archive_read_support_format_tar(tar.get());
  check(archive_read_open_filename(tar.get(), archive.c_str(), piece_size));
  archive_entry* entry = nullptr;
  while (check(archive_read_next_header(tar.get(), &entry)) != ARCHIVE_EOF) {
    const char* name = archive_entry_pathname(entry);
    archive_entry_copy_pathname(entry,
                                place_inside(root, name != nullptr ? name : "", archive).c_str());
    const auto type = archive_entry_filetype(entry);
    if (const char* original = archive_entry_hardlink(entry)) {
      archive_entry_copy_hardlink(entry, place_inside(root, original, archive).c_str());
    } else if (type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK) {
      continue;
    }
    archive_entry_set_perm(entry, archive_entry_perm(entry) | (type == AE_IFDIR ? 0700U : 0600U));
    check(archive_read_extract(tar.get(), entry,
                               ARCHIVE_EXTRACT_SECURE_SYMLINKS | ARCHIVE_EXTRACT_SECURE_NODOTDOT) ==
                  ARCHIVE_OK
              ? ARCHIVE_OK
              : ARCHIVE_FAILED);
  }
}

void read_gzip(const fs::path& file, const std::function<void(std::string_view)>& sink) {
  const Archive reader(archive_read_new(), archive_read_free);
  const auto check = [&](bool succeeded) {
    if (!succeeded)
      throw InputError(file.string() +
                       " is not a whole gzip file; repair it, or remove CompressionType Gzip");
  };
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_format_raw(reader.get());
  archive_read_support_format_empty(reader.get());
  check(archive_read_open_filename(reader.get(), file.c_str(), piece_size) == ARCHIVE_OK &&
        archive_filter_code(reader.get(), 0) == ARCHIVE_FILTER_GZIP);
  archive_entry* entry = nullptr;
  const int header = archive_read_next_header(reader.get(), &entry);
  if (header == ARCHIVE_EOF) return;
  check(header == ARCHIVE_OK);
  std::vector<char> piece(piece_size);
  while (const la_ssize_t size = archive_read_data(reader.get(), piece.data(), piece.size())) {
    check(size > 0);
    sink({piece.data(), static_cast<size_t>(size)});
  }
}

}  // namespace smcluster
