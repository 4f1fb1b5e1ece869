#include <fmt/format.h>

#include "emulator/serve/digest.hpp"
#include "emulator/serve/s3.hpp"
#include "emulator/serve/upload_body.hpp"
#include "emulator/serve/xml.hpp"

// An upload is a folder with its `key`, its `headers`, and a file N and N.etag for each part.

namespace smcluster::api {
namespace {

std::string unquoted(std::string_view etag) {
  return std::string(trim(etag, "\""));
}

fs::path etag_file(const fs::path& folder, int part) {
  return folder / fmt::format("{}.etag", part);
}

ObjectInfo describe_file(const fs::path& path) {
  return ObjectStore::describe(ObjectStore::open_object(path));
}

Response list_parts(const fs::path& folder) {
  std::vector<int> numbers;
  for (const fs::path name : names_in(folder)) {
    if (name.extension() == ".etag") numbers.push_back(std::stoi(name.stem()));
  }
  std::ranges::sort(numbers);
  XmlAnswer answer("ListPartsResult", {{"UploadId", folder.filename()}, {"IsTruncated", "false"}});
  for (const int number : numbers) {
    const ObjectInfo part = describe_file(folder / std::to_string(number));
    answer.add("Part", {{"PartNumber", std::to_string(number)},
                        {"ETag", "\"" + read_file(etag_file(folder, number)) + "\""},
                        {"LastModified", iso_time(part.modified)},
                        {"Size", std::to_string(part.size)}});
  }
  return answer.response();
}

}  // namespace

Response S3Service::start_multipart(const Call& call) const {
  store_.object_path(call.bucket, call.key);
  const std::string id = random_token(32);
  const fs::path folder = uploads_.path() / id;
  write_atomically(folder / "headers", join(to_assignments(headers_to_keep(call.request)), "\n"));
  write_atomically(folder / "key", call.request.path);
  return XmlAnswer("InitiateMultipartUploadResult",
                   {{"Bucket", call.bucket}, {"Key", call.key}, {"UploadId", id}})
      .response();
}

Response S3Service::list_multipart(const Call& call) const {
  XmlAnswer answer("ListMultipartUploadsResult",
                   {{"Bucket", call.bucket}, {"IsTruncated", "false"}});
  for (const auto& id : sorted_names_in(uploads_.path())) {
    const fs::path file = uploads_.path() / id / "key";
    const auto [bucket, key] = split_address(is_present(file) ? read_file(file) : "");
    if (bucket != call.bucket || !key.starts_with(call.parameter("prefix"))) continue;
    answer.add(
        "Upload",
        {{"Key", key}, {"UploadId", id}, {"Initiated", iso_time(describe_file(file).modified)}});
  }
  return answer.response();
}

Response S3Service::on_multipart(const Call& call) {
  const std::string id = call.parameter("uploadId");
  const fs::path folder = uploads_.path() / id;
  if (!is_shell_name("_" + id) || !is_present(folder / "key") ||
      read_file(folder / "key") != call.request.path) {
    throw ApiError(404, "NoSuchUpload", "The specified upload does not exist.");
  }
  if (call.is("GET")) return list_parts(folder);
  if (call.is("POST")) return complete_multipart(call, folder);
  if (!call.is("DELETE")) return upload_part(call, folder);
  remove_tree(folder);
  return {204};
}

Response S3Service::upload_part(const Call& call, const fs::path& folder) const {
  const int number = parse_number<int>(call.parameter("partNumber")).value_or(0);
  if (number < 1 || number > 10000)
    throw ApiError(400, "InvalidArgument", "Part number must be an integer between 1 and 10000.");
  PendingFile part(folder / std::to_string(number));
  Request upload = call.request;
  const bool copies = call.request.headers.contains("x-amz-copy-source");
  if (copies) read_body_from_copy_source(call, upload);
  const Fields answer = receive_upload(upload, part);
  part.commit();
  write_atomically(etag_file(folder, number), unquoted(value_of(answer, "ETag")));
  return copies ? XmlAnswer("CopyPartResult", {{"ETag", value_of(answer, "ETag")}}).response()
                : Response{200, answer};
}

Response S3Service::complete_multipart(const Call& call, const fs::path& folder) {
  const pugi::xml_document document = parse_xml(call.request.whole_body());
  PendingFile file = begin_object(call);
  std::string part_etags;
  int previous = 0;
  int count = 0;
  for (const pugi::xml_node part : document.child("CompleteMultipartUpload").children("Part")) {
    const int number = part.child("PartNumber").text().as_int();
    if (number <= previous)
      throw ApiError(400, "InvalidPartOrder", "The parts must be in ascending order.");
    previous = number;
    const fs::path etag = etag_file(folder, number);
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
  Fields headers = from_assignments(split(read_file(folder / "headers"), "\n"));
  headers["ETag"] = etag;
  commit(call, file, headers);
  remove_tree(folder);
  return XmlAnswer("CompleteMultipartUploadResult",
                   {{"Bucket", call.bucket}, {"Key", call.key}, {"ETag", etag}})
      .response();
}

}  // namespace smcluster::api
