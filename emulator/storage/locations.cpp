#include "emulator/storage/locations.hpp"

#include <fmt/format.h>

#include "launcher/support/errors.hpp"
#include "launcher/support/text.hpp"

namespace smcluster {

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

bool is_inside(const fs::path& path, const fs::path& folder) {
  std::error_code unreadable;
  const fs::path relative =
      fs::weakly_canonical(fs::absolute(path), unreadable)
          .lexically_relative(fs::weakly_canonical(fs::absolute(folder), unreadable));
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace smcluster
