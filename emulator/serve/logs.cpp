#include "emulator/serve/logs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "emulator/record/run_folder.hpp"

#include "emulator/common/file_tree.hpp"
#include "emulator/serve/http.hpp"
#include "emulator/serve/log_filter.hpp"

namespace smcluster::api {
namespace {

constexpr size_t max_page_bytes = size_t{1} << 20;
constexpr int64_t max_page_events = 10000;

int64_t number_or(const Json& input, const char* key, int64_t fallback) {
  return member(input, key).is_number_integer() ? input[key].get<int64_t>() : fallback;
}

/// Adds an event for each line until there are `limit`, and returns how much text that took.
size_t add_events(std::string_view text, int64_t time, size_t limit, Json& events) {
  std::string_view rest = text;
  while (!rest.empty() && events.size() < limit) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    if (!trim(line).empty())
      events.push_back(
          {{"timestamp", time}, {"ingestionTime", time}, {"message", trim(line, "\r\n")}});
    rest.remove_prefix(line.size());
  }
  return text.size() - rest.size();
}

[[noreturn]] void not_found(const char* what) {
  throw ApiError(400, "ResourceNotFoundException",
                 fmt::format("The specified log {} does not exist.", what));
}

}  // namespace

Json LogsService::call(const std::string& operation, const Json& input) {
  if (!is_one_of(operation, {"DescribeLogStreams", "GetLogEvents", "FilterLogEvents"}))
    throw unknown_operation("CloudWatch Logs", operation);
  if (text_member(input, "logGroupName", text_member(input, "logGroupIdentifier")) !=
      "/aws/sagemaker/TrainingJobs")
    not_found("group");
  if (operation == "FilterLogEvents") return filter_events(input);
  return operation == "GetLogEvents" ? get_events(input) : describe_streams(input);
}

std::map<std::string, int64_t> LogsService::streams_with(const std::string& prefix) {
  std::map<std::string, int64_t> streams;
  for (const auto& job : jobs_.names()) {
    if (!(job + "/").starts_with(prefix) && !prefix.starts_with(job + "/")) continue;
    const auto created = jobs_.describe(job)["CreationTime"].get<int64_t>();
    for (const auto& file : names_in(RunLayout{jobs_.run_folder(job)}.logs())) {
      const std::string name =
          fmt::format("{}/{}-{}", job, fs::path(file).stem().string(), created);
      if (name.starts_with(prefix)) streams[name] = created * 1000;
    }
  }
  return streams;
}

/// A page comes from one stream, and its token names the next stream to read and the place in it.
Json LogsService::filter_events(const Json& input) {
  const LogFilter filter(text_member(input, "filterPattern"));
  const Words named = words_in(member(input, "logStreamNames"));
  Words token = split(text_member(input, "nextToken"), " ");
  token.resize(2);
  for (const auto& [stream, created] : streams_with(text_member(input, "logStreamNamePrefix"))) {
    if (stream < token[0] || (!named.empty() && !has_item(named, stream))) continue;
    Json query = input;
    query.update(
        {{"logStreamName", stream},
         {"startFromHead", true},
         {"nextToken", stream == token[0] ? token[1] : ""},
         // Here the end counts too.
         {"endTime", std::min(number_or(input, "endTime", INT64_MAX), INT64_MAX - 1) + 1}});
    Json page = get_events(query);
    if (page["events"].empty()) continue;
    const std::string next = stream + " " + text_member(page, "nextForwardToken");
    Json found = Json::array();
    for (Json& event : page["events"]) {
      if (!filter.matches(event["message"])) continue;
      event["logStreamName"] = stream;
      found.push_back(std::move(event));
    }
    return {
        {"events", std::move(found)}, {"searchedLogStreams", Json::array()}, {"nextToken", next}};
  }
  return {{"events", Json::array()}, {"searchedLogStreams", Json::array()}};
}

Json LogsService::describe_streams(const Json& input) {
  auto streams = streams_with(text_member(input, "logStreamNamePrefix"));
  streams.erase(streams.begin(), streams.upper_bound(text_member(input, "nextToken")));
  Json answer = {{"logStreams", Json::array()}};
  const auto limit = static_cast<size_t>(std::max<int64_t>(1, number_or(input, "limit", 50)));
  for (const auto& [name, created] : streams) {
    if (answer["logStreams"].size() == limit) {
      const Json last = answer["logStreams"].back()["logStreamName"];
      answer["nextToken"] = last;
      break;
    }
    answer["logStreams"].push_back({{"logStreamName", name}, {"creationTime", created}});
  }
  return answer;
}

std::vector<LogsService::Stretch> LogsService::stretches_of(const fs::path& file) {
  const std::lock_guard lock(mutex_);
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) not_found("stream");
  auto& known = stretches_[file];
  const Stretch last = known.empty() ? Stretch{0, 0} : known.back();
  const Stretch now{static_cast<uint64_t>(status.st_size),
                    status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000};
  if (now.end > last.end)
    known.push_back({now.end, std::max(now.milliseconds, last.milliseconds + 1)});
  return known;
}

Json LogsService::get_events(const Json& input) {
  std::string job;
  std::string host;
  if (!RE2::FullMatch(text_member(input, "logStreamName"), R"(([\w-]+)/([\w-]+)-\d+)", &job, &host))
    not_found("stream");
  const fs::path path = RunLayout{jobs_.run_folder(job)}.log_of(host);
  const auto stretches = stretches_of(path);
  const std::string token = text_member(input, "nextToken");
  const bool from_end = token.empty() && member(input, "startFromHead") != true;
  const auto limit = static_cast<size_t>(
      std::clamp<int64_t>(number_or(input, "limit", max_page_events), 1, max_page_events));
  const uint64_t size = stretches.empty() ? 0 : stretches.back().end;
  uint64_t position =
      from_end ? size - std::min<uint64_t>(size, max_page_bytes)
               : parse_number<uint64_t>(trim(token, "f/")).value_or(token.empty() ? 0 : size);

  const Fd file = open_file(path, O_RDONLY);
  Json events = Json::array();
  size_t room = max_page_bytes;
  for (const auto& [end, time] : stretches) {
    if (time < number_or(input, "startTime", 0)) position = std::max(position, end);
    if (end <= position || time >= number_or(input, "endTime", INT64_MAX)) continue;
    lseek(file.get(), static_cast<off_t>(position), SEEK_SET);
    std::string text = read_all(file.get(), path.c_str(), std::min<uint64_t>(room, end - position));
    // A line that the page cuts waits for the next page, unless it fills this one alone.
    const bool cut = position + text.size() < end;
    if (cut && (has_text(text, "\n") || !events.empty())) text.resize(text.rfind('\n') + 1);
    room -= text.size();
    position += add_events(text, time, from_end ? SIZE_MAX : limit, events);
    if (position < end) break;
  }
  if (events.size() > limit)
    events.erase(events.begin(), events.end() - static_cast<ptrdiff_t>(limit));
  return {{"events", std::move(events)},
          {"nextForwardToken", fmt::format("f/{}", position)},
          {"nextBackwardToken", "b/0"}};
}

}  // namespace smcluster::api
