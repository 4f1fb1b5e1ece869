#include "emulator/serve/tags.hpp"

#include "emulator/common/file_tree.hpp"
#include "emulator/serve/http.hpp"

namespace smcluster::api {
namespace {

Json without_keys(const Json& tags, const Words& keys) {
  Json kept = Json::array();
  for (const Json& tag : tags) {
    if (!has_item(keys, text_member(tag, "Key"))) kept.push_back(tag);
  }
  return kept;
}

}  // namespace

Json call_on_tags(JobStore& jobs, const std::string& operation, const Json& input) {
  constexpr size_t max_tags = 50;
  static std::mutex editing;
  const std::lock_guard lock(editing);
  const std::string name = fs::path(text_member(input, "ResourceArn")).filename();
  const Json job = jobs.describe(name);
  // A file of their own, since a running job keeps rewriting its description.
  const fs::path file = jobs.state_folder(name) / "tags.json";
  Json tags = is_present(file) ? read_json(file, megabyte) : job.value("Tags", Json::array());
  if (operation == "ListTags") return {{"Tags", tags}};

  tags = without_keys(tags, words_in(member(input, "TagKeys")));
  for (const Json& tag : member(input, "Tags")) {
    tags = without_keys(tags, {text_member(tag, "Key")});
    tags.push_back(tag);
    if (tags.size() > max_tags)
      throw ApiError(400, "ValidationException", "A resource may have 50 tags at most.");
  }
  write_atomically(file, to_text(tags, 2), 0600);
  return operation == "AddTags" ? Json{{"Tags", member(input, "Tags")}} : Json::object();
}

}  // namespace smcluster::api
