#include <fmt/format.h>
#include <re2/re2.h>

#include "emulator/serve/preconditions.hpp"
#include "emulator/serve/s3.hpp"
#include "emulator/serve/upload_body.hpp"
#include "emulator/serve/xml.hpp"

namespace smcluster::api {
namespace {

constexpr std::array content_headers{"cache-control",    "content-disposition", "content-encoding",
                                     "content-language", "content-type",        "expires"};

/// As S3 does, this ignores a Range header that it cannot read.
void apply_range(const std::string& range, Response& response) {
  static const RE2 form(R"(bytes=(\d{0,18})-(\d{0,18}))");
  std::string first_text;
  std::string last_text;
  if (!RE2::FullMatch(range, form, &first_text, &last_text)) return;
  const auto first = parse_number<uint64_t>(first_text);
  const auto last = parse_number<uint64_t>(last_text);
  if ((!first && !last) || (first && last && *last < *first)) return;
  const uint64_t total = response.size;
  response.offset = first.value_or(total - std::min(total, last.value_or(0)));
  if (response.offset >= total) {
    ApiError error(416, "InvalidRange", "The requested range is not satisfiable.");
    // By this, AWS's CRT knows an empty object.
    error.details = {{"RangeRequested", range}, {"ActualObjectSize", std::to_string(total)}};
    throw ApiError(error);
  }
  const uint64_t end = first && last ? std::min(*last + 1, total) : total;
  response.status = 206;
  response.size = end - response.offset;
  response.headers["Content-Range"] =
      fmt::format("bytes {}-{}/{}", response.offset, end - 1, total);
}

void override_content_headers(const Request& request, Response& response) {
  for (const std::string name : content_headers) {
    const std::string value = value_of(request.query, "response-" + name);
    if (std::ranges::any_of(value, [](unsigned char byte) { return byte < ' '; }))
      throw ApiError(400, "InvalidArgument", "response-" + name + " holds a control character.");
    if (!value.empty()) response.headers[name] = value;
  }
}

}  // namespace

Fields S3Service::headers_to_keep(const Request& request) {
  Fields kept = request.headers;
  // That one describes the upload, not the object.
  Words encodings = split(request.header("content-encoding"), ", ");
  std::erase(encodings, "aws-chunked");
  kept["content-encoding"] = join(encodings, ",");
  std::erase_if(kept, [](const auto& header) {
    const bool is_content = has_item(content_headers, header.first) && !header.second.empty();
    return !is_content && !header.first.starts_with("x-amz-meta-");
  });
  return kept;
}

PendingFile S3Service::begin_object(const Call& call) const {
  const fs::path path = store_.object_path(call.bucket, call.key);
  require_may_replace(call.request.headers, path);
  // Until it is whole, an upload makes no folder.
  fs::path folder = path.parent_path();
  while (!fs::is_directory(folder)) folder = folder.parent_path();
  return PendingFile(folder / "object");
}

void S3Service::commit(const Call& call, PendingFile& file, const Fields& headers) {
  const std::lock_guard lock(changing_);
  require_may_replace(call.request.headers, store_.object_path(call.bucket, call.key));
  store_.add(call.bucket, call.key, file, headers);
}

void S3Service::remove(const std::string& bucket, const std::string& key,
                       const Fields& conditions) {
  const std::lock_guard lock(changing_);
  require_may_replace(conditions, store_.object_path(bucket, key));
  store_.remove(bucket, key);
}

Response S3Service::on_object(const Call& call) {
  const bool copies = call.request.headers.contains("x-amz-copy-source");
  if (call.has("uploadId")) return on_multipart(call);
  if (call.is("POST") && call.has("uploads")) return start_multipart(call);
  if (call.is("GET") || call.is("HEAD")) return get_object(call);
  if (call.has("partNumber")) refuse(call, "Part");
  if (call.is("PUT")) return copies ? copy_object(call) : put_object(call);
  if (!call.is("DELETE")) refuse(call, "");
  remove(call.bucket, call.key, call.request.headers);
  return {204};
}

Response S3Service::get_object(const Call& call) const {
  Response response;
  response.file = ObjectStore::open_object(store_.object_path(call.bucket, call.key));
  const ObjectInfo info = ObjectStore::describe(response.file);
  response.size = info.size;
  response.headers = info.headers;
  response.headers["Last-Modified"] = http_time(info.modified);
  if (!should_send(call.request, info)) return {304, response.headers};
  response.headers.try_emplace("content-type", "binary/octet-stream");
  response.headers["Accept-Ranges"] = "bytes";
  override_content_headers(call.request, response);
  // Once it is stored, every object is one part.
  if (call.has("partNumber") && call.parameter("partNumber") != "1")
    throw ApiError(416, "InvalidPartNumber", "The requested partnumber is not satisfiable.");
  const bool is_part = call.has("partNumber") && info.size > 0;
  apply_range(is_part ? "bytes=0-" : call.request.header("range"), response);
  return response;
}

Response S3Service::put_object(const Call& call) {
  PendingFile file = begin_object(call);
  const Fields answer = receive_upload(call.request, file);
  Fields headers = headers_to_keep(call.request);
  headers["ETag"] = value_of(answer, "ETag");
  commit(call, file, headers);
  return {200, answer};
}

Fd S3Service::open_copy_source(const Call& call) const {
  const auto [bucket, key] =
      split_address(percent_decode(call.request.header("x-amz-copy-source")));
  Fd source = ObjectStore::open_object(store_.object_path(bucket, key));
  if (!should_send(call.request, ObjectStore::describe(source), "x-amz-copy-source-"))
    fail_precondition();
  return source;
}

/// Makes the request's body the range of another object that it names.
void S3Service::read_body_from_copy_source(const Call& call, Request& request) const {
  const auto source = std::make_shared<Response>();
  source->file = open_copy_source(call);
  source->size = ObjectStore::describe(source->file).size;
  apply_range(call.request.header("x-amz-copy-source-range"), *source);
  lseek(source->file.get(), static_cast<off_t>(source->offset), SEEK_SET);
  request.headers.clear();
  request.read_body = [source](char* buffer, size_t size) {
    const size_t count =
        read_some(source->file.get(), buffer, std::min<uint64_t>(size, source->size), "an object");
    source->size -= count;
    return count;
  };
}

Response S3Service::copy_object(const Call& call) {
  const Fd source = open_copy_source(call);
  const ObjectInfo original = ObjectStore::describe(source);
  const std::string etag = value_of(original.headers, "ETag");
  const bool replaces_headers = call.request.header("x-amz-metadata-directive") == "REPLACE";
  Fields headers = replaces_headers ? headers_to_keep(call.request) : original.headers;
  headers["ETag"] = etag;
  PendingFile file = begin_object(call);
  if (original.size > 0) file.append(source);
  commit(call, file, headers);
  return XmlAnswer("CopyObjectResult",
                   {{"ETag", etag}, {"LastModified", iso_time(std::time(nullptr))}})
      .response();
}

}  // namespace smcluster::api
