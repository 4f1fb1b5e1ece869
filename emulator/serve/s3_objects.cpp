#include <fmt/chrono.h>
#include <re2/re2.h>

#include "emulator/serve/digest.hpp"
#include "emulator/serve/s3.hpp"
#include "emulator/serve/upload_body.hpp"
#include "emulator/serve/xml.hpp"

namespace smcluster::api {
namespace {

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
  if (response.offset >= total)
    throw ApiError(416, "InvalidRange", "The requested range is not satisfiable.");
  const uint64_t end = first && last ? std::min(*last + 1, total) : total;
  response.status = 206;
  response.size = end - response.offset;
  response.headers["Content-Range"] =
      fmt::format("bytes {}-{}/{}", response.offset, end - 1, total);
}

void require_precondition(bool holds) {
  if (!holds)
    throw ApiError(412, "PreconditionFailed",
                   "At least one of the preconditions you specified did not hold.");
}

Response folder_marker() {
  return {200, {{"ETag", "\"" + to_hex(digest_of("md5", "")) + "\""}}};
}

std::string unquoted(std::string_view etag) {
  return std::string(trim(etag, "\""));
}

void store(PendingFile& file, Fields headers, const std::string& etag) {
  headers["ETag"] = etag;
  ObjectStore::remember(file.descriptor(), headers);
  file.commit();
}

}  // namespace

Fields S3Service::headers_to_keep(const Request& request) {
  Fields kept = request.headers;
  std::erase_if(kept, [](const auto& header) {
    return header.first != "content-type" && !header.first.starts_with("x-amz-meta-");
  });
  return kept;
}

fs::path S3Service::place_for(const Call& call) const {
  fs::path path = store_.object_path(call.bucket, call.key);
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error == std::errc::not_a_directory || error == std::errc::file_exists ||
      (!call.key.ends_with('/') && fs::is_directory(path))) {
    throw ApiError(409, "OperationAborted",
                   "Keys are paths here, so one key cannot also be the folder of another.");
  }
  require_precondition(call.request.header("if-none-match") != "*" || !is_present(path));
  return path;
}

Response S3Service::on_object(const Call& call) {
  const bool copies = call.request.headers.contains("x-amz-copy-source");
  if (call.has("uploadId") && call.is("GET")) throw unknown_operation("S3", "ListParts");
  if (call.has("uploadId")) return on_multipart(call);
  if (call.has("partNumber")) refuse(call, "Part");
  if (call.is("POST") && call.has("uploads")) return start_multipart(call);
  if (call.is("GET") || call.is("HEAD")) return get_object(call);
  if (call.is("PUT")) return copies ? copy_object(call) : put_object(call);
  if (!call.is("DELETE")) refuse(call, "");
  store_.remove(call.bucket, call.key);
  return {204};
}

Response S3Service::get_object(const Call& call) const {
  const fs::path path = store_.object_path(call.bucket, call.key);
  if (call.key.ends_with('/') && fs::is_directory(path)) return folder_marker();
  Response response;
  response.file = ObjectStore::open_object(path);
  const ObjectInfo info = ObjectStore::describe(response.file);
  const std::string wanted = unquoted(call.request.header("if-match"));
  require_precondition(is_one_of(wanted, {"", "*", unquoted(value_of(info.headers, "ETag"))}));
  response.size = info.size;
  response.headers = info.headers;
  response.headers.try_emplace("content-type", "binary/octet-stream");
  response.headers["Accept-Ranges"] = "bytes";
  response.headers["Last-Modified"] =
      fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(info.modified));
  apply_range(call.request.header("range"), response);
  return response;
}

Response S3Service::put_object(const Call& call) const {
  const fs::path path = place_for(call);
  if (call.key.ends_with('/')) {
    if (!call.request.whole_body().empty())
      throw ApiError(400, "InvalidArgument",
                     "A key that ends in / is a folder here, and holds no data.");
    return folder_marker();
  }
  PendingFile file(path);
  const Fields answer = receive_upload(call.request, file);
  store(file, headers_to_keep(call.request), value_of(answer, "ETag"));
  return {200, answer};
}

Fd S3Service::open_copy_source(const Call& call) const {
  const auto [bucket, key] =
      split_address(percent_decode(call.request.header("x-amz-copy-source")));
  return ObjectStore::open_object(store_.object_path(bucket, key));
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

Response S3Service::copy_object(const Call& call) const {
  const Fd original = open_copy_source(call);
  const Fields before = ObjectStore::describe(original).headers;
  PendingFile file(place_for(call));
  file.append(original);
  store(file,
        call.request.header("x-amz-metadata-directive") == "REPLACE" ? headers_to_keep(call.request)
                                                                     : before,
        value_of(before, "ETag"));
  return XmlAnswer("CopyObjectResult", {{"ETag", value_of(before, "ETag")},
                                        {"LastModified", iso_time(std::time(nullptr))}})
      .response();
}

Response S3Service::start_multipart(const Call& call) const {
  store_.object_path(call.bucket, call.key);
  const std::string id = random_token(32);
  write_atomically(uploads_ / id / "key", call.request.path);
  write_atomically(uploads_ / id / "headers",
                   join(to_assignments(headers_to_keep(call.request)), "\n"));
  return XmlAnswer("InitiateMultipartUploadResult",
                   {{"Bucket", call.bucket}, {"Key", call.key}, {"UploadId", id}})
      .response();
}

Response S3Service::on_multipart(const Call& call) const {
  const std::string id = call.parameter("uploadId");
  const fs::path folder = uploads_ / id;
  if (!is_shell_name("_" + id) || !is_present(folder / "key") ||
      read_file(folder / "key") != call.request.path) {
    throw ApiError(404, "NoSuchUpload", "The specified upload does not exist.");
  }
  if (call.is("POST")) return complete_multipart(call, folder);
  if (call.is("DELETE")) {
    remove_tree(folder);
    return {204};
  }
  const int number = parse_number<int>(call.parameter("partNumber")).value_or(0);
  if (number < 1 || number > 10000)
    throw ApiError(400, "InvalidArgument", "Part number must be an integer between 1 and 10000.");
  PendingFile part(folder / std::to_string(number));
  Request upload = call.request;
  const bool copies = call.request.headers.contains("x-amz-copy-source");
  if (copies) read_body_from_copy_source(call, upload);
  const Fields answer = receive_upload(upload, part);
  part.commit();
  write_atomically(folder / fmt::format("{}.etag", number), unquoted(value_of(answer, "ETag")));
  return copies ? XmlAnswer("CopyPartResult", {{"ETag", value_of(answer, "ETag")}}).response()
                : Response{200, answer};
}

Response S3Service::complete_multipart(const Call& call, const fs::path& folder) const {
  const pugi::xml_document document = parse_xml(call.request.whole_body());
  PendingFile file(place_for(call));
  std::string part_etags;
  int previous = 0;
  int count = 0;
  for (const pugi::xml_node part : document.child("CompleteMultipartUpload").children("Part")) {
    const int number = part.child("PartNumber").text().as_int();
    if (number <= std::exchange(previous, number))
      throw ApiError(400, "InvalidPartOrder", "The parts must be in ascending order.");
    const fs::path etag = folder / fmt::format("{}.etag", number);
    if (!is_present(etag) || read_file(etag) != unquoted(part.child_value("ETag"))) {
      throw ApiError(400, "InvalidPart",
                     fmt::format("Part {} was not uploaded with that ETag.", number));
    }
    file.append(ObjectStore::open_object(folder / std::to_string(number)));
    part_etags += unquoted(part.child_value("ETag"));
    ++count;
  }
  if (count == 0) throw ApiError(400, "MalformedXML", "The upload lists no parts.");
  const std::string etag =
      fmt::format("\"{}-{}\"", to_hex(digest_of("md5", from_hex(part_etags))), count);
  store(file, from_assignments(split(read_file(folder / "headers"), "\n")), etag);
  remove_tree(folder);
  return XmlAnswer("CompleteMultipartUploadResult",
                   {{"Bucket", call.bucket}, {"Key", call.key}, {"ETag", etag}})
      .response();
}

}  // namespace smcluster::api
