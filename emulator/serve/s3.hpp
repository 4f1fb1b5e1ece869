#pragma once

#include "emulator/serve/object_store.hpp"
#include "emulator/serve/upload_folder.hpp"

namespace smcluster::api {

/// The S3 operations that training needs, with path-style addresses.
class S3Service {
 public:
  /// Unfinished multipart uploads are kept below `uploads`.
  S3Service(const fs::path& storage, const fs::path& uploads)
      : store_(storage), uploads_(uploads) {}

  Response handle(const Request& request, const std::string& region);

 private:
  struct Call {
    const Request& request;
    std::string region;
    std::string bucket;
    std::string key;

    bool is(std::string_view method) const { return request.method == method; }
    bool has(std::string_view parameter) const { return request.query.contains(parameter); }
    std::string parameter(std::string_view name) const { return value_of(request.query, name); }
  };

  // s3_buckets.cpp
  Response list_buckets() const;
  Response on_bucket(const Call& call);
  Response list_objects(const Call& call);
  Response delete_objects(const Call& call);
  [[noreturn]] static void refuse(const Call& call, const std::string& subresource);

  // s3_objects.cpp
  Response on_object(const Call& call);
  Response get_object(const Call& call) const;
  Response put_object(const Call& call);
  Response copy_object(const Call& call);
  Fd open_copy_source(const Call& call) const;
  void read_body_from_copy_source(const Call& call, Request& request) const;
  /// An object to be. Its conditions are checked now, to spare an upload, and again by `commit`.
  PendingFile begin_object(const Call& call) const;
  void commit(const Call& call, PendingFile& file, const Fields& headers);
  void remove(const std::string& bucket, const std::string& key, const Fields& conditions);
  static Fields headers_to_keep(const Request& request);

  // s3_multipart.cpp
  Response start_multipart(const Call& call) const;
  Response list_multipart(const Call& call) const;
  Response on_multipart(const Call& call);
  Response upload_part(const Call& call, const fs::path& folder) const;
  Response complete_multipart(const Call& call, const fs::path& folder);

  ObjectStore store_;
  UploadFolder uploads_;
  std::mutex changing_;  ///< Makes a condition and its change one step.
};

/// The bucket and the key of /bucket/key.
std::pair<std::string, std::string> split_address(std::string_view path);
std::string iso_time(std::time_t time);

}  // namespace smcluster::api
