#pragma once

#include <mutex>
#include <set>

#include "emulator/common/file_tree.hpp"
#include "emulator/serve/http.hpp"

namespace smcluster::api {

struct ObjectInfo {
  std::string key;  ///< For a common prefix, that prefix; the other members are then empty.
  uint64_t size = 0;
  std::time_t modified = 0;
  Fields headers;  ///< ETag, and what the upload gave: Content-Type and metadata.
  bool is_prefix = false;
};

struct ListQuery {
  std::string prefix;
  std::string delimiter;
  std::string after;
  size_t limit = 1000;
};

/// S3's buckets and keys as the folders and files of the storage. No key or link leads outside it.
class ObjectStore {
 public:
  explicit ObjectStore(const fs::path& root) : root_(fs::canonical(root)) {}

  Words buckets() const;
  /// These throw for a name that cannot be stored.
  fs::path bucket_path(const std::string& bucket) const;
  fs::path object_path(const std::string& bucket, const std::string& key) const;

  /// Launch code names buckets that exist on AWS, so each is made at its first use. Throws
  /// NoSuchBucket for one that a client has removed.
  void use_bucket(const std::string& bucket);
  void add_bucket(const std::string& bucket);
  void remove_bucket(const std::string& bucket);

  /// In key order; returns one more than the limit if there are more.
  std::vector<ObjectInfo> list(const std::string& bucket, const ListQuery& query);
  /// A key that ends in / marks a folder. The headers last until something else changes the file.
  void add(const std::string& bucket, const std::string& key, PendingFile& file,
           const Fields& headers) const;
  void remove(const std::string& bucket, const std::string& key);

  static bool holds_object(const fs::path& path);
  /// Throws NoSuchKey.
  static Fd open_object(const fs::path& path);
  static ObjectInfo describe(const Fd& file);

 private:
  using Names = std::shared_ptr<const Words>;
  Names sorted_names(const fs::path& folder, bool may_reuse);
  void list_folder(const fs::path& bucket, const std::string& folder, ListQuery& query,
                   std::vector<ObjectInfo>& found);

  fs::path root_;
  std::mutex mutex_;
  std::set<std::string> removed_buckets_;
  /// Large folders' names, so that each further page of a listing need not sort them again.
  std::map<fs::path, std::pair<fs::file_time_type, Names>> listings_;
};

}  // namespace smcluster::api
