#pragma once

#include "emulator/serve/object_store.hpp"

namespace smcluster::api {

/// The S3 operations that training needs, with path-style addresses.
class S3Service {
 public:
  /// Unfinished multipart uploads are kept in `uploads`.
  S3Service(const fs::path& storage, fs::path uploads)
      : store_(storage), uploads_(std::move(uploads)) {}

  Response handle(const Request& request);

 private:
  struct Call {
    const Request& request;
    std::string bucket;
    std::string key;

    bool is(std::string_view method) const { return request.method == method; }
    bool has(std::string_view parameter) const { return request.query.contains(parameter); }
    std::string parameter(std::string_view name) const { return value_of(request.query, name); }
  };

  Response list_buckets() const;
  Response on_bucket(const Call& call);
  Response list_objects(const Call& call);
  Response delete_objects(const Call& call);
  Response on_object(const Call& call);
  Response get_object(const Call& call) const;
  Response put_object(const Call& call) const;
  Response copy_object(const Call& call) const;
  Fd open_copy_source(const Call& call) const;
  void read_body_from_copy_source(const Call& call, Request& request) const;
  Response start_multipart(const Call& call) const;
  Response on_multipart(const Call& call) const;
  Response complete_multipart(const Call& call, const fs::path& folder) const;

  /// Where a new object goes. Throws if a file and a folder would need the same name.
  fs::path place_for(const Call& call) const;
  static Fields headers_to_keep(const Request& request);
  [[noreturn]] static void refuse(const Call& call, const std::string& subresource);

  ObjectStore store_;
  fs::path uploads_;
};

/// The bucket and the key of /bucket/key.
std::pair<std::string, std::string> split_address(std::string_view path);
std::string iso_time(std::time_t time);

}  // namespace smcluster::api
