#include "emulator/storage/locations.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "emulator/common/file_tree.hpp"
#include "emulator/storage/path_map.hpp"
#include "launcher/support/errors.hpp"
#include "launcher/support/text.hpp"

namespace smcluster {

namespace {

/// For /dev/stdout, /dev/fd/3 and links to them.
std::optional<int> descriptor_named_by(fs::path path) {
  const fs::path own = real_path("/proc/self/fd");
  std::error_code no_link;
  for (int links = 0; links < 8 && !no_link; ++links) {
    const fs::path folder = real_path(fs::absolute(path).parent_path());
    if (folder == own) return parse_number<int>(path.filename().string());
    path = folder / fs::read_symlink(path, no_link);
  }
  return std::nullopt;
}

}  // namespace

fs::path Locations::resolve(const std::string& uri, const std::string& field) const {
  if (is_s3(uri)) {
    const std::string key = uri.substr(5);
    const Words parts = split(key, "/");
    if (parts.empty() || key.starts_with("/") || has_item(parts, "..") || has_item(parts, ".")) {
      throw InputError(fmt::format("{}: {} needs a bucket, and no . or .. in its key", field, uri));
    }
    if (storage.empty()) {
      throw InputError(
          fmt::format("{}: {} is on S3, which smcluster never contacts. Copy it with `aws s3 sync "
                      "{} DIR/{}` and "
                      "add --storage DIR, or give a local path.",
                      field, uri, uri, key));
    }
    return storage / key;
  }
  if (has_text(uri, "://") && !uri.starts_with("file://")) {
    throw InputError(
        fmt::format("{}: {} must start with s3:// or file://, or be a path", field, uri));
  }
  const fs::path path = uri.substr(uri.starts_with("file://") ? 7 : 0);
  const bool only_here = !is_present(job_folder / path) && is_present(path);
  return (only_here ? fs::absolute(path) : job_folder / path).lexically_normal();
}

std::string Locations::describe_missing(const std::string& uri, const std::string& field) const {
  const std::string path = resolve(uri, field);
  if (!is_s3(uri))
    return fmt::format("{}: there are no files at {}; correct the path", field, path);
  return fmt::format(
      "{}: No S3 objects found under S3 URL \"{}\". smcluster looked in {}. Fetch them "
      "with `aws s3 sync {} {}` (`aws s3 cp` for one object).",
      field, uri, path, shell_quote(uri), shell_quote(path));
}

fs::path artifact_folder(const Job& job, const Locations& locations) {
  if (job.output_uri.empty() || !locations.can_resolve(job.output_uri)) return {};
  return locations.resolve(job.output_uri, "S3OutputPath") / job.name / "output";
}

fs::path real_path(const fs::path& path) {
  return PathMap().resolve(fs::absolute(path)).value_or(fs::absolute(path));
}

bool is_stream(const fs::path& path) {
  std::error_code missing;
  return fs::is_other(path, missing) || descriptor_named_by(path).has_value();
}

void write_result(const fs::path& path, std::string_view text) {
  // Opening it anew would give a file a second position, and fail for a socket.
  if (const auto descriptor = descriptor_named_by(path))
    return write_all(*descriptor, text, path.c_str());
  if (is_stream(path)) return write_all(open_file(path, O_WRONLY).get(), text, path.c_str());
  write_atomically(real_path(path), text);
}

const fs::path& Nesting::real(const fs::path& path) {
  const auto [known, is_new] = real_paths_.try_emplace(path);
  if (is_new) known->second = real_path(path);
  return known->second;
}

const std::optional<FileId>& Nesting::identity(const std::string& path) {
  const auto [known, is_new] = identities_.try_emplace(path);
  struct stat status {};
  if (is_new && stat(path.c_str(), &status) == 0) known->second.emplace(status);
  return known->second;
}

bool Nesting::is_inside(const fs::path& path, const fs::path& folder) {
  if (path.empty() || folder.empty()) return false;
  const std::optional<FileId>& wanted = identity(folder);
  if (!wanted) return part_below(real(path), real(folder)).has_value();
  for (std::string above = real(path); !above.empty(); above.resize(above.rfind('/'))) {
    if (identity(above) == wanted) return true;
  }
  return identity("/") == wanted;
}

}  // namespace smcluster
