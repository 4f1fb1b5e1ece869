#include "emulator/storage/job_inputs.hpp"

#include "emulator/job/job_secrets.hpp"
#include "emulator/storage/sdk_drivers.hpp"

namespace smcluster {
namespace {

/// Scripts load these files, and may print what they hold.
void add_secrets_of_source(const Source& source, Secrets& secrets) {
  constexpr uint64_t largest = 1 << 16;
  for (const auto& file : source.files) {
    if (file.size > largest) continue;
    if (is_environment_file(file.key)) secrets.add_from_assignments(read_file(file.source));
    if (file.key == "requirements.txt") secrets.add_found_in(read_file(file.source));
  }
}

std::string text_of_entry_point(const Job& job, const Source& source) {
  const std::string key = fs::path(job.entry_point()).lexically_normal();
  return source.has(key) ? read_file(source.folder / key, size_t{1} << 20) : "";
}

void replace_requirements(Source& source, const fs::path& file) {
  std::erase_if(source.files, [](const Object& each) { return each.key == "requirements.txt"; });
  if (file == no_requirements) return;
  if (!fs::is_regular_file(file) || access(file.c_str(), R_OK) != 0) {
    throw InputError("--requirements " + file.string() +
                     " is not a file that you can read; give one, or the word none");
  }
  source.files.push_back(
      {.key = "requirements.txt", .source = fs::absolute(file), .size = fs::file_size(file)});
}

}  // namespace

JobInputs find_inputs(const ComposedJob& composed, const InputSearch& search) {
  if (!search.storage.empty() && !fs::is_directory(search.storage)) {
    throw InputError("--storage " + search.storage.string() +
                     " is not a folder; create it, with a folder in it for each bucket");
  }
  const Job& job = composed.job;
  const Locations locations{.storage = search.storage.empty() ? "" : fs::canonical(search.storage),
                            .job_folder = composed.job_folder};
  JobInputs inputs{.storage = locations.storage,
                   .source = find_source(composed, locations, search.unpack_folder),
                   .artifacts = artifact_folder(job, locations)};
  if (!search.requirements.empty()) replace_requirements(inputs.source, search.requirements);
  inputs.entry_point_text = text_of_entry_point(job, inputs.source);
  for (const auto& channel : job.channels) {
    const bool skipped = search.data_is_optional && !locations.can_resolve(channel.uri);
    inputs.channels.push_back(skipped ? ChannelData{channel}
                                      : find_channel_data(channel, locations));
  }
  inputs.sdk_driver = find_sdk_driver(job, inputs.channels);
  if (!job.checkpoint_uri.empty() && locations.can_resolve(job.checkpoint_uri))
    inputs.checkpoint_store = locations.resolve(job.checkpoint_uri, "CheckpointConfig.S3Uri");
  add_secrets_of(job, inputs.secrets);
  add_secrets_of(composed.as_filed, inputs.secrets);
  add_secrets_of_source(inputs.source, inputs.secrets);
  return inputs;
}

}  // namespace smcluster
