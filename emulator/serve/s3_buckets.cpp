#include <fmt/chrono.h>

#include "emulator/serve/s3.hpp"
#include "emulator/serve/xml.hpp"

namespace smcluster::api {

std::pair<std::string, std::string> split_address(std::string_view path) {
  if (path.starts_with('/')) path.remove_prefix(1);
  const size_t slash = path.find('/');
  return {std::string(path.substr(0, slash)),
          std::string(slash == std::string_view::npos ? "" : path.substr(slash + 1))};
}

std::string iso_time(std::time_t time) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.000Z", fmt::gmtime(time));
}

void S3Service::refuse(const Call& call, const std::string& subresource) {
  const auto capitalised = [](std::string word) {
    if (!word.empty()) word[0] = static_cast<char>(toupper(static_cast<unsigned char>(word[0])));
    return word;
  };
  throw ApiError(501, "NotImplemented",
                 fmt::format("smcluster does not implement the S3 operation {}{}{}.",
                             capitalised(ascii_lower(call.request.method)),
                             call.key.empty() ? "Bucket" : "Object",
                             capitalised(percent_encode(subresource))));
}

Response S3Service::handle(const Request& request, const std::string& region) {
  const auto [bucket, key] = split_address(request.path);
  const Call call{.request = request, .region = region, .bucket = bucket, .key = key};
  for (const auto& [name, value] : request.query) {
    const bool known =
        name.starts_with("response-") || ascii_lower(name).starts_with("x-amz-") ||
        is_one_of(name, {"list-type", "prefix", "delimiter", "max-keys", "marker", "start-after",
                         "continuation-token", "encoding-type", "fetch-owner", "location", "delete",
                         "uploads", "uploadId", "partNumber", "x-id", "max-buckets",
                         "bucket-region", "max-uploads", "max-parts"});
    if (!known) refuse(call, name);
  }
  if (request.path == "/" && call.is("GET")) return list_buckets();
  if (call.key.empty()) return on_bucket(call);
  if (call.is("PUT") || call.is("POST")) store_.use_bucket(call.bucket);
  return on_object(call);
}

Response S3Service::list_buckets() const {
  XmlAnswer answer("ListAllMyBucketsResult");
  answer.add("Owner", {{"ID", account}});
  pugi::xml_node buckets = answer.add("Buckets");
  for (const auto& name : store_.buckets()) {
    struct stat status {};
    stat(store_.bucket_path(name).c_str(), &status);
    add_fields(buckets.append_child("Bucket"),
               {{"Name", name}, {"CreationDate", iso_time(status.st_mtim.tv_sec)}});
  }
  return answer.response();
}

Response S3Service::on_bucket(const Call& call) {
  if (call.is("PUT")) {
    call.request.whole_body();
    store_.add_bucket(call.bucket);
    return {200, {{"Location", "/" + call.bucket}}};
  }
  store_.use_bucket(call.bucket);
  if (call.is("HEAD")) return {200, {{"x-amz-bucket-region", call.region}}};
  if (call.is("GET") && call.has("uploads")) return list_multipart(call);
  if (call.is("GET") && call.has("location")) {
    const XmlAnswer answer("LocationConstraint");
    if (call.region != "us-east-1") answer.root().text() = call.region.c_str();
    return answer.response();
  }
  if (call.is("GET")) return list_objects(call);
  if (call.is("POST") && call.has("delete")) return delete_objects(call);
  if (!call.is("DELETE")) refuse(call, "");
  store_.remove_bucket(call.bucket);
  return {204};
}

Response S3Service::list_objects(const Call& call) {
  const bool version_2 = call.has("list-type");
  const auto limit = call.has("max-keys") ? parse_number<size_t>(call.parameter("max-keys")) : 1000;
  if (!limit) throw ApiError(400, "InvalidArgument", "max-keys must be a whole number.");
  const std::string after = call.has("continuation-token")
                                ? percent_decode(call.parameter("continuation-token"))
                                : call.parameter(version_2 ? "start-after" : "marker");
  const ListQuery query{call.parameter("prefix"), call.parameter("delimiter"), after,
                        std::min<size_t>(*limit, 1000)};
  std::vector<ObjectInfo> found = store_.list(call.bucket, query);
  const bool truncated = found.size() > query.limit && query.limit > 0;
  found.resize(std::min(found.size(), query.limit));

  const bool encoded = call.has("encoding-type");
  const auto spelt = [&](const std::string& key) {
    return encoded ? percent_encode(key, "/") : key;
  };
  XmlAnswer answer("ListBucketResult", {{"Name", call.bucket},
                                        {"Prefix", spelt(query.prefix)},
                                        {"MaxKeys", std::to_string(query.limit)},
                                        {"IsTruncated", truncated ? "true" : "false"}});
  const auto add_if = [&](bool wanted, const char* name, const std::string& value) {
    if (wanted) add_fields(answer.root(), {{name, value}});
  };
  const std::string last = found.empty() ? "" : found.back().key;
  add_if(encoded, "EncodingType", "url");
  add_if(!query.delimiter.empty(), "Delimiter", spelt(query.delimiter));
  add_if(version_2, "KeyCount", std::to_string(found.size()));
  add_if(version_2 && truncated, "NextContinuationToken", percent_encode(last));
  add_if(!version_2 && truncated, "NextMarker", spelt(last));
  for (const auto& object : found) {
    if (object.is_prefix) {
      answer.add("CommonPrefixes", {{"Prefix", spelt(object.key)}});
    } else {
      answer.add("Contents", {{"Key", spelt(object.key)},
                              {"LastModified", iso_time(object.modified)},
                              {"ETag", value_of(object.headers, "ETag")},
                              {"Size", std::to_string(object.size)},
                              {"StorageClass", "STANDARD"}});
    }
  }
  return answer.response();
}

Response S3Service::delete_objects(const Call& call) {
  const pugi::xml_document document = parse_xml(call.request.whole_body());
  XmlAnswer answer("DeleteResult");
  for (const pugi::xml_node object : document.child("Delete").children("Object")) {
    const std::string key = object.child_value("Key");
    try {
      remove(call.bucket, key, {{"if-match", object.child_value("ETag")}});
      if (!document.child("Delete").child("Quiet").text().as_bool())
        answer.add("Deleted", {{"Key", key}});
    } catch (const ApiError& error) {
      answer.add("Error", {{"Key", key}, {"Code", error.code}, {"Message", error.what()}});
    }
  }
  return answer.response();
}

}  // namespace smcluster::api
