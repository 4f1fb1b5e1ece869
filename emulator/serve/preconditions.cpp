#include "emulator/serve/preconditions.hpp"

#include <fmt/chrono.h>

namespace smcluster::api {
namespace {

bool names_version(const std::string& list, const ObjectInfo& object) {
  const Words tags = split(list, ", \"");
  return has_item(tags, "*") || has_item(tags, trim(value_of(object.headers, "ETag"), "\""));
}

/// None for a date that cannot be read, which HTTP says to ignore.
std::optional<bool> is_modified_since(const std::string& date, const ObjectInfo& object) {
  std::tm fields{};
  if (strptime(date.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &fields) == nullptr) return std::nullopt;
  return object.modified > timegm(&fields);
}

}  // namespace

bool should_send(const Request& request, const ObjectInfo& object, const std::string& prefix) {
  const auto header = [&](const char* name) { return request.header(prefix + name); };
  // A condition on the version overrides the one on the time.
  const bool has_changed =
      header("if-match").empty()
          ? is_modified_since(header("if-unmodified-since"), object).value_or(false)
          : !names_version(header("if-match"), object);
  if (has_changed) fail_precondition();
  return header("if-none-match").empty()
             ? is_modified_since(header("if-modified-since"), object).value_or(true)
             : !names_version(header("if-none-match"), object);
}

void require_may_replace(const Fields& headers, const fs::path& path) {
  const std::string absent = value_of(headers, "if-none-match");
  if (!is_one_of(absent, {"", "*"}))
    throw ApiError(501, "NotImplemented", "If-None-Match takes only * for a write.");
  if (!absent.empty() && ObjectStore::holds_object(path)) fail_precondition();
  const std::string wanted = value_of(headers, "if-match");
  if (!wanted.empty() &&
      !names_version(wanted, ObjectStore::describe(ObjectStore::open_object(path))))
    fail_precondition();
}

void fail_precondition() {
  throw ApiError(412, "PreconditionFailed",
                 "At least one of the preconditions you specified did not hold.");
}

std::string http_time(std::time_t time) {
  return fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(time));
}

}  // namespace smcluster::api
