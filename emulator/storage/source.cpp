#include "emulator/storage/source.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <map>
#include <set>

#include "emulator/record/run_folder.hpp"
#include "emulator/storage/archive.hpp"
#include "emulator/storage/provenance.hpp"
#include "launcher/contract/names.hpp"

namespace smcluster {
namespace {

// A script may simply lie in the home folder, which nobody means to copy to every host.
constexpr size_t max_implied_files = 20'000;
constexpr uint64_t max_implied_bytes = uint64_t{1} << 30;
/// How far each folder of data is searched for code.
constexpr size_t max_data_entries = 20'000;

/// The data that the job reaches by other ways, and what each is to the job.
std::map<FileId, std::string> find_data(const ComposedJob& composed, const Locations& locations) {
  std::map<FileId, std::string> data;
  const auto add = [&](const fs::path& path, const std::string& role) {
    struct stat status {};
    if (stat(path.c_str(), &status) == 0) data.emplace(status, role);
  };
  const auto add_uri = [&](const std::string& uri, const std::string& role) {
    if (!uri.empty() && locations.can_resolve(uri)) add(locations.resolve(uri, role), role);
  };
  const Job& job = composed.job;
  add(locations.storage, "the storage");
  add_uri(job.output_uri, "S3OutputPath");
  add(artifact_folder(job, locations), "S3OutputPath");
  add_uri(job.checkpoint_uri, "CheckpointConfig.S3Uri");
  for (const auto& channel : job.channels) {
    if (composed.source_is_implied && !Locations::is_s3(channel.uri))
      add_uri(channel.uri, "channel " + channel.name);
  }
  return data;
}

/// Checkpoints and models come with scripts of their own, which are not the job's.
bool holds_users_code(const fs::path& folder) {
  const Words names = names_in(folder);
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
    struct stat status {};
    return is_code_name(name) && stat((folder / name).c_str(), &status) == 0 &&
           !is_marked_as_ours(status);
  });
}

bool is_python_environment(const fs::path& folder) {
  return is_present(folder / "pyvenv.cfg") || is_present(folder / "conda-meta");
}

/// Decides, entry by entry and in the order of a walk, what belongs to the code.
class SourceFilter {
 public:
  SourceFilter(Source& source, std::map<FileId, std::string> data, bool is_implied)
      : source_(source), data_(std::move(data)), is_implied_(is_implied) {}

  bool skips(const std::string& path, const struct stat& status) {
    while (!regions_.empty() && !path.starts_with(regions_.back().path + "/")) regions_.pop_back();
    if (is_tooling(path, status)) return true;
    if (const auto data = data_.find(FileId(status)); data != data_.end())
      regions_.push_back({.path = path, .role = data->second});
    const bool is_folder = S_ISDIR(status.st_mode);
    if (is_in_data()) {
      const bool searched_enough = ++regions_.back().entries > max_data_entries;
      const bool is_code = is_folder ? !searched_enough && holds_users_code(source_.folder / path)
                                     : is_code_name(path) && !is_marked_as_ours(status);
      if (!is_code) {
        if (is_folder ? searched_enough : !is_marked_as_ours(status)) mention(regions_.back());
        return !is_folder || searched_enough;
      }
      // A folder such as data/ may hold the modules that load it, too.
      regions_.push_back({.path = path});
    }
    if (is_folder) source_.folders.push_back(path);
    require_modest(status);
    return false;
  }

 private:
  /// A part of the tree that is data, or code inside data.
  struct Region {
    std::string path;
    std::string role;  ///< Empty for code.
    size_t entries = 0;
    bool is_mentioned = false;
  };

  bool is_in_data() const { return !regions_.empty() && !regions_.back().role.empty(); }

  void mention(Region& region) {
    if (region.is_mentioned) return;
    region.is_mentioned = true;
    source_.left_out.push_back(fmt::format("the data in {} ({})", region.path, region.role));
  }

  bool is_tooling(const std::string& path, const struct stat& status) const {
    if (!S_ISDIR(status.st_mode)) return false;
    const fs::path folder = source_.folder / path;
    const std::string name = folder.filename();
    if (name == default_runs_folder || RunFolder::is_run(folder)) return true;
    if (is_implied_ && name == ".git") return true;
    if (is_python_environment(folder)) return !holds_users_code(folder);
    // As after `python -m venv .` in the folder of the code.
    const fs::path parent = folder.parent_path();
    if (name == "bin") return is_present(folder / "python") && is_python_environment(parent);
    return is_present(folder / "site-packages") && is_python_environment(parent.parent_path());
  }

  void require_modest(const struct stat& status) {
    bytes_ += static_cast<uint64_t>(status.st_size);
    if (!is_implied_ || (bytes_ <= max_implied_bytes && source_.files.size() <= max_implied_files))
      return;
    throw InputError(
        fmt::format("the script's folder {} holds over 1 GB or {} files, and each host gets a "
                    "copy. Move the script to a folder of its own, or confirm with --source-dir.",
                    source_.folder.string(), max_implied_files));
  }

  Source& source_;
  std::map<FileId, std::string> data_;
  bool is_implied_;
  std::vector<Region> regions_;
  uint64_t bytes_ = 0;
};

void mention_broken_links(Source& source) {
  Words folders = source.folders;
  folders.emplace_back();
  for (const fs::path folder : folders) {
    for (const auto& entry : fs::directory_iterator(source.folder / folder)) {
      if (!entry.is_symlink() || is_present(entry.path())) continue;
      source.left_out.push_back((folder / entry.path().filename()).string() + " (a broken link)");
    }
  }
}

}  // namespace

bool Source::has(std::string_view key) const {
  return std::any_of(files.begin(), files.end(),
                     [&](const Object& file) { return file.key == key; });
}

Source find_source(const ComposedJob& composed, const Locations& locations,
                   const std::function<fs::path()>& unpack_folder) {
  if (composed.source_uri.empty()) return {};
  const std::string field = "the source (--source-dir, or sagemaker_submit_directory)";
  Source source;
  source.origin = source.folder = locations.resolve(composed.source_uri, field);
  if (!is_present(source.origin))
    throw InputError(locations.describe_missing(composed.source_uri, field));
  if (!fs::is_directory(source.origin)) {
    source.folder = unpack_folder();
    unpack_archive(source.origin, source.folder);
  }
  SourceFilter filter(source, find_data(composed, locations), composed.source_is_implied);
  try {
    list_objects(source.folder, "", source.files,
                 [&](const std::string& path, const struct stat& status) {
                   return filter.skips(path, status);
                 });
    mention_broken_links(source);
  } catch (const std::system_error& error) {
    throw InputError(
        fmt::format("{}: {}; keep the code in a folder of its own", field, error.what()));
  }
  // Any write in a host must give a later time, even where times count in steps of two seconds.
  const std::time_t latest = std::time(nullptr) - 2;
  for (auto& file : source.files) file.modified = std::min(file.modified, latest) / 2 * 2;
  return source;
}

void copy_source(const Source& source, const fs::path& code) {
  for (const auto& folder : source.folders) fs::create_directories(code / folder);
  copy_objects(select_all(source.files), code);
  for (const auto& file : source.files) {
    const std::array<timespec, 2> times{{{file.modified, 0}, {file.modified, 0}}};
    const fs::path copy = code / file.key;
    checked(utimensat(AT_FDCWD, copy.c_str(), times.data(), 0), "set the time of", copy.c_str());
  }
}

void remove_unchanged_source(const Source& source, const fs::path& code) {
  if (fs::is_symlink(code)) return;
  // By time and size alone, so that a file which was only moved goes too.
  std::set<std::pair<std::time_t, uint64_t>> given;
  for (const auto& file : source.files) given.emplace(file.modified, file.size);
  unlock_tree(code, S_IRWXU);
  Words folders;
  walk(code, Links::keep, [&](const std::string& path, const struct stat& status, bool) {
    const bool unchanged = given.contains({status.st_mtime, static_cast<uint64_t>(status.st_size)});
    if (S_ISREG(status.st_mode) && unchanged) unlink((code / path).c_str());
    if (S_ISDIR(status.st_mode)) folders.push_back(path);
    return true;
  });
  std::reverse(folders.begin(), folders.end());
  for (const auto& folder : folders) rmdir((code / folder).c_str());
}

bool is_code_name(std::string_view name) {
  const std::string_view type = name.substr(std::min(name.rfind('.'), name.size()));
  return is_one_of(type, {".py", ".pyx", ".sh", ".so", ".c", ".cc", ".cpp", ".cu", ".R", ".jl"});
}

PathMap inputs_of_host(const Source& source, const std::vector<ChannelData>& channels) {
  std::vector<OwnFolder> folders{{.seen_as = opt_ml::code, .real = source.folder}};
  for (const auto& data : channels)
    folders.push_back({.seen_as = fs::path(opt_ml::data) / data.channel.name, .real = data.base});
  return PathMap(std::move(folders));
}

}  // namespace smcluster
