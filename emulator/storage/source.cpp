#include "emulator/storage/source.hpp"

#include <fmt/format.h>

#include "emulator/storage/archive.hpp"
#include "emulator/storage/run_folder.hpp"

namespace smcluster {
namespace {

// A script may simply lie in the home folder, which nobody means to copy to every host.
constexpr size_t max_implied_files = 20'000;
constexpr uint64_t max_implied_bytes = uint64_t{1} << 30;

/// The data that the job reaches by other ways.
std::vector<fs::path> data_folders(const ComposedJob& composed, const Locations& locations) {
  std::vector<fs::path> folders;
  if (!locations.storage.empty()) folders.push_back(locations.storage);
  Words uris{composed.job.output_uri, composed.job.checkpoint_uri};
  if (composed.source_is_implied) {
    for (const auto& channel : composed.job.channels) uris.push_back(channel.uri);
  }
  for (const auto& uri : uris) {
    if (uri.empty() || Locations::is_s3(uri)) continue;
    const fs::path folder = locations.resolve(uri, "the job");
    // A folder such as data/ may hold the modules that load it, too.
    const Words names = is_inside(folder, composed.source_uri) ? names_in(folder) : Words();
    if (std::none_of(names.begin(), names.end(),
                     [](const auto& name) { return name.ends_with(".py"); }))
      folders.push_back(folder);
  }
  return folders;
}

}  // namespace

bool Source::has(std::string_view key) const {
  return std::any_of(files.begin(), files.end(),
                     [&](const Object& file) { return file.key == key; });
}

Source find_source(const ComposedJob& composed, const Locations& locations,
                   const fs::path& unpack_folder) {
  if (composed.source_uri.empty()) return {};
  const std::string field = "the source (--source-dir, or sagemaker_submit_directory)";
  Source source;
  source.folder = locations.resolve(composed.source_uri, field);
  if (!is_present(source.folder))
    throw InputError(locations.describe_missing(composed.source_uri, field));
  if (!fs::is_directory(source.folder)) {
    unpack_archive(source.folder, unpack_folder);
    source.folder = unpack_folder;
  }

  std::vector<std::pair<dev_t, ino_t>> data;
  for (const auto& folder : data_folders(composed, locations)) {
    struct stat status {};
    if (stat(folder.c_str(), &status) == 0) data.emplace_back(status.st_dev, status.st_ino);
  }
  uint64_t bytes = 0;
  const auto skip = [&](const std::string& path, const struct stat& status) {
    if (has_item(data, std::pair(status.st_dev, status.st_ino))) return true;
    if (S_ISDIR(status.st_mode)) {
      const fs::path folder = source.folder / path;
      if (folder.filename() == default_runs_folder || RunFolder::is_run(folder) ||
          is_present(folder / "pyvenv.cfg") || is_present(folder / "conda-meta") ||
          (composed.source_is_implied && folder.filename() == ".git")) {
        return true;
      }
      source.folders.push_back(path);
    }
    bytes += static_cast<uint64_t>(status.st_size);
    if (composed.source_is_implied &&
        (bytes > max_implied_bytes || source.files.size() > max_implied_files)) {
      throw InputError(
          fmt::format("the script's folder {} holds over 1 GB or {} files, and each host gets a "
                      "copy. Move the script to a folder of its own, or confirm with --source-dir.",
                      source.folder.string(), max_implied_files));
    }
    return false;
  };
  try {
    list_objects(source.folder, "", source.files, skip);
  } catch (const std::system_error& error) {
    throw InputError(
        fmt::format("{}: {}; keep the code in a folder of its own", field, error.what()));
  }
  return source;
}

}  // namespace smcluster
