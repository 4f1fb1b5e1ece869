#include "emulator/serve/object_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <re2/re2.h>
#include <sys/xattr.h>

#include <climits>

#include "emulator/serve/digest.hpp"
#include "emulator/storage/locations.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster::api {
namespace {

constexpr const char* attribute_name = "user.smcluster.s3";
/// Sorts after every key that starts as the text before it does.
constexpr char past_all = '\xff';

bool is_bucket_name(const std::string& name) {
  static const RE2 form("[a-zA-Z0-9][a-zA-Z0-9._-]{0,254}");
  return RE2::FullMatch(name, form);
}

std::string version_of(const struct stat& status) {
  if (S_ISDIR(status.st_mode)) return "folder";
  return fmt::format("{}.{}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

void remember(int file, const Fields& headers) {
  struct stat status {};
  checked(fstat(file, &status), "examine an object");
  const std::string text = version_of(status) + "\n" + join(to_assignments(headers), "\n");
  // Without attributes, the contents still count.
  fsetxattr(file, attribute_name, text.data(), text.size(), 0);
}

bool is_marked(const fs::path& folder) {
  return getxattr(folder.c_str(), attribute_name, nullptr, 0) >= 0;
}

}  // namespace

Words ObjectStore::buckets() const {
  Words names = names_in(root_);
  std::erase_if(names, [&](const std::string& name) {
    return !is_bucket_name(name) || !fs::is_directory(root_ / name) ||
           !is_inside(root_ / name, root_);
  });
  std::sort(names.begin(), names.end());
  return names;
}

fs::path ObjectStore::bucket_path(const std::string& bucket) const {
  if (!is_bucket_name(bucket))
    throw ApiError(400, "InvalidBucketName", "The specified bucket is not valid.");
  fs::path path = root_ / bucket;
  if (!is_inside(path, root_))
    throw ApiError(403, "AccessDenied", "That bucket is a link out of the storage folder.");
  return path;
}

void ObjectStore::use_bucket(const std::string& bucket) {
  const fs::path path = bucket_path(bucket);
  const std::lock_guard lock(mutex_);
  if (removed_buckets_.contains(bucket))
    throw ApiError(404, "NoSuchBucket", "The specified bucket does not exist.");
  fs::create_directory(path);
}

void ObjectStore::add_bucket(const std::string& bucket) {
  fs::create_directory(bucket_path(bucket));
  const std::lock_guard lock(mutex_);
  removed_buckets_.erase(bucket);
}

void ObjectStore::remove_bucket(const std::string& bucket) {
  const std::lock_guard lock(mutex_);
  const int refusal = rmdir(bucket_path(bucket).c_str());
  if (refusal != 0)
    throw ApiError(409, "BucketNotEmpty", "The bucket you tried to delete is not empty.");
  removed_buckets_.insert(bucket);
}

fs::path ObjectStore::object_path(const std::string& bucket, const std::string& key) const {
  const Words parts = split(key, "/");
  const bool storable = !parts.empty() && !has_text("/" + key, "//") && !has_item(key, '\0') &&
                        key.size() <= 1024 &&
                        std::none_of(parts.begin(), parts.end(), [](const std::string& part) {
                          return is_one_of(part, {".", ".."}) || part.size() > NAME_MAX;
                        });
  if (!storable) {
    throw ApiError(
        400, "InvalidArgument",
        "Keys are paths here: at most 1024 bytes, in parts of 1 to 255 that are not . or ..");
  }
  fs::path path = bucket_path(bucket) / key;
  if (!is_inside(path, root_))
    throw ApiError(403, "AccessDenied", "That key is a link out of the storage folder.");
  return path;
}

bool ObjectStore::holds_object(const fs::path& path) {
  std::error_code missing;
  if (path.has_filename()) return fs::is_regular_file(path, missing);
  // An empty folder can only have been made on purpose.
  return fs::is_directory(path, missing) && (is_marked(path) || fs::is_empty(path, missing));
}

Fd ObjectStore::open_object(const fs::path& path) {
  Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file && errno != ENOENT && errno != ENOTDIR) throw_errno("open " + path.string());
  if (!file || !holds_object(path))
    throw ApiError(404, "NoSuchKey",
                   "The specified key does not exist: there is no file " + path.string());
  return file;
}

ObjectInfo ObjectStore::describe(const Fd& file) {
  struct stat status {};
  checked(fstat(file.get(), &status), "examine an object");
  const bool is_marker = S_ISDIR(status.st_mode);
  ObjectInfo info{.size = is_marker ? 0 : static_cast<uint64_t>(status.st_size),
                  .modified = status.st_mtim.tv_sec};
  std::string stored(4096, '\0');
  stored.resize(static_cast<size_t>(
      std::max<ssize_t>(0, fgetxattr(file.get(), attribute_name, stored.data(), stored.size()))));
  const Words lines = split(stored, "\n");
  if (!lines.empty() && lines[0] == version_of(status)) info.headers = from_assignments(lines);
  // The suffix of a multipart upload tells clients that this is not the contents' MD5.
  info.headers.try_emplace("ETag", "\"" + to_hex(digest_of("md5", version_of(status))) + "-1\"");
  return info;
}

void ObjectStore::add(const std::string& bucket, const std::string& key, PendingFile& file,
                      const Fields& headers) const {
  const fs::path path = object_path(bucket, key);
  const bool is_marker = key.ends_with('/');
  if (is_marker && lseek(file.descriptor(), 0, SEEK_END) > 0)
    throw ApiError(400, "InvalidArgument",
                   "A key that ends in / is a folder here, and holds no data.");
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error == std::errc::not_a_directory || error == std::errc::file_exists ||
      (!is_marker && fs::is_directory(path))) {
    throw ApiError(409, "OperationAborted",
                   "Keys are paths here, so one key cannot also be the folder of another.");
  }
  if (is_marker) return remember(open_file(path, O_RDONLY | O_DIRECTORY).get(), headers);
  remember(file.descriptor(), headers);
  file.commit_as(path);
}

ObjectStore::Names ObjectStore::sorted_names(const fs::path& folder, bool may_reuse) {
  std::error_code vanished;
  const auto changed = fs::last_write_time(folder, vanished);
  const std::lock_guard lock(mutex_);
  const auto known = listings_.find(folder);
  if (may_reuse && known != listings_.end() && known->second.first == changed)
    return known->second.second;
  auto names = std::make_shared<Words>();
  for (const auto& entry : fs::directory_iterator(folder, vanished)) {
    const std::string name = entry.path().filename();
    // A link to a folder above it would never end.
    const bool unsafe = entry.is_symlink(vanished) &&
                        (!is_inside(entry.path(), root_) || is_inside(folder, entry.path()));
    if (unsafe || PendingFile::is_pending_name(name)) continue;
    if (entry.is_directory(vanished)) names->push_back(name + "/");
    if (entry.is_regular_file(vanished)) names->push_back(name);
  }
  std::sort(names->begin(), names->end());
  if (listings_.size() >= 16) listings_.clear();
  if (names->size() > 1000) listings_[folder] = {changed, names};
  return names;
}

void ObjectStore::list_folder(const fs::path& bucket, const std::string& folder, ListQuery& query,
                              std::vector<ObjectInfo>& found) {
  const Names names = sorted_names(bucket / folder, !query.after.empty());
  const std::string start = std::max(query.after, query.prefix);
  auto name = std::partition_point(names->begin(), names->end(), [&](const std::string& each) {
    return folder + each + (each.ends_with('/') ? std::string(1, past_all) : "") < start;
  });
  for (; name != names->end() && found.size() <= query.limit; ++name) {
    const std::string key = folder + *name;
    const bool is_folder = key.ends_with('/');
    if (!key.starts_with(query.prefix) && !(is_folder && query.prefix.starts_with(key))) return;
    const size_t cut = query.delimiter.empty() ? std::string::npos
                                               : key.find(query.delimiter, query.prefix.size());
    if (cut != std::string::npos) {
      const std::string common = key.substr(0, cut + query.delimiter.size());
      if (common > query.after) found.push_back({.key = common, .is_prefix = true});
      query.after = std::max(query.after, common);
      continue;
    }
    const bool is_wanted = key > query.after && key.starts_with(query.prefix) &&
                           (!is_folder || holds_object(bucket / key));
    const Fd file(is_wanted ? open((bucket / key).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1);
    if (file) found.emplace_back(describe(file)).key = key;
    if (is_folder) list_folder(bucket, key, query, found);
  }
}

std::vector<ObjectInfo> ObjectStore::list(const std::string& bucket, const ListQuery& query) {
  ListQuery progress = query;
  std::vector<ObjectInfo> found;
  list_folder(bucket_path(bucket), "", progress, found);
  return found;
}

void ObjectStore::remove(const std::string& bucket, const std::string& key) {
  const fs::path path = object_path(bucket, key);
  if (!holds_object(path)) return;
  if (key.ends_with('/')) {
    removexattr(path.c_str(), attribute_name);
  } else {
    fs::remove(path);
  }
  // S3 has no empty folders, but for their markers.
  for (fs::path folder = fs::path(key).parent_path(); !folder.empty();
       folder = folder.parent_path()) {
    const fs::path real = root_ / bucket / folder;
    const bool is_gone = !is_marked(real) && rmdir(real.c_str()) == 0;
    if (!is_gone) return;
  }
}

}  // namespace smcluster::api
