#include "emulator/storage/dependency_key.hpp"

#include <fmt/format.h>
#include <isa-l/crc64.h>

#include <set>

#include "emulator/storage/path_map.hpp"
#include "emulator/storage/requirements.hpp"
#include "launcher/contract/names.hpp"
#include "launcher/run/machine.hpp"

namespace smcluster {
namespace {

constexpr uint64_t largest_file_read = uint64_t{1} << 24;

/// What a build leaves in a package's own folder.
bool is_build_product(const std::string& path, const struct stat& /*status*/) {
  const std::string name = fs::path(path).filename();
  return path == "build" || is_one_of(name, {".git", "__pycache__"}) || name.ends_with(".egg-info");
}

class KeyMaker {
 public:
  KeyMaker(const Installation& installation, const Source& source,
           const std::vector<ChannelData>& channels)
      : installation_(installation), source_(source), paths_(inputs_of_host(source, channels)) {}

  std::optional<std::string> make() {
    const Environment& environment = installation_.environment;
    // Part of every key, so that entries of another layout are never taken for these.
    add("prefix layers");
    add(installation_.python);
    add(installation_.network_isolated ? "isolated" : "connected");
    for (const auto& folder : package_folders(installation_.python, environment)) add_age(folder);
    add_pip_settings();
    add_requirements(requirements_from_variables(environment), opt_ml::code);
    add_file(fs::path(opt_ml::code) / "requirements.txt");
    if (installation_.installs_source) add_package(opt_ml::code);
    if (is_moving_) return std::nullopt;
    return fmt::format("{:016x}", sum_);
  }

 private:
  void add(const std::string& text) {
    sum_ = crc64_ecma_refl(sum_, reinterpret_cast<const unsigned char*>(text.c_str()),
                           text.size() + 1);
  }

  void add_age(const fs::path& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return add("missing");
    add(fmt::format("{} {} {}.{}", path.string(), status.st_size, status.st_ctim.tv_sec,
                    status.st_ctim.tv_nsec));
  }

  void add_contents(const fs::path& file) {
    const bool readable = fs::is_regular_file(file) && access(file.c_str(), R_OK) == 0;
    readable&& fs::file_size(file) < largest_file_read ? add(read_file(file)) : add_age(file);
  }

  void add_pip_settings() {
    const Environment& environment = installation_.environment;
    const fs::path& home = installation_.home;
    for (const fs::path& file :
         {fs::path("/etc/pip.conf"), fs::path("/etc/xdg/pip/pip.conf"), home / ".pip/pip.conf",
          home / ".config/pip/pip.conf",
          installation_.python.parent_path().parent_path() / "pip.conf",
          paths_.to_machine(opt_ml::code / fs::path(value_of(environment, "PIP_CONFIG_FILE")))}) {
      if (fs::is_regular_file(file)) add_contents(file);
    }
  }

  /// Paths are as a host sees them, from here on.
  void add_file(const fs::path& file) {
    if (!included_.insert(file.lexically_normal()).second) return;
    const fs::path real = locate(file);
    if (!fs::is_regular_file(real)) return add("missing");
    add_requirements(parse_requirements(read_file(real), installation_.environment),
                     file.parent_path());
  }

  /// --requirements may have replaced a file of the source's folder, or taken it away.
  fs::path locate(const fs::path& file) const {
    const auto key = part_below(file.lexically_normal(), opt_ml::code);
    if (!key) return paths_.to_machine(file);
    const auto found = std::ranges::find(source_.files, key->string(), &Object::key);
    return found == source_.files.end() ? "" : found->source;
  }

  void add_requirements(const Requirements& found, const fs::path& folder) {
    const fs::path code = opt_ml::code;
    is_moving_ = is_moving_ || found.is_moving;
    for (const auto& line : found.lines) add(line);
    for (const auto& file : found.includes) add_file(folder / file);
    for (const auto& package : found.packages) add_package(code / package);
    for (const auto& stock : found.stocks) {
      for (const auto& start : std::set{folder, code}) add_stock(paths_.to_machine(start / stock));
    }
    for (const auto& index : found.indexes) {
      const fs::path real = paths_.to_machine(code / index);
      for (const auto& project : sorted_names_in(real)) add_stock(real / project);
    }
  }

  void add_stock(const fs::path& place) {
    if (fs::is_regular_file(place)) return add_contents(place);
    for (const auto& name : sorted_names_in(place)) {
      const std::string type = fs::path(name).extension();
      if (!is_one_of(type, {".whl", ".gz", ".zip", ".bz2", ".xz", ".tgz", ".tar", ".html"}))
        continue;
      add(name);
      // An archived source is unpacked afresh for each run.
      is_inside(place, source_.folder) ? add_contents(place / name) : add_age(place / name);
    }
  }

  void add_package(const fs::path& package) {
    const fs::path real = paths_.to_machine(package);
    for (const auto& line : to_assignments(installation_.job_environment)) add(line);
    if (!fs::is_directory(real)) return add_contents(real);
    if (const auto key = part_below(package, opt_ml::code)) return add_source_package(*key);
    Objects files;
    list_objects(real, "", files, is_build_product);
    for (const auto& file : files) {
      add(file.key);
      add_contents(file.source);
    }
  }

  /// Its build may also read a file such as VERSION from a folder above it.
  void add_source_package(const fs::path& folder) {
    for (const auto& file : source_.files) {
      const fs::path key = file.key;
      const bool inside = part_below("/" / key, "/" / folder).has_value();
      const bool above = part_below("/" / folder, "/" / key.parent_path()).has_value();
      if (!inside && (!above || is_code_name(file.key))) continue;
      add(file.key);
      add_contents(file.source);
    }
  }

  const Installation& installation_;
  const Source& source_;
  PathMap paths_;
  std::set<fs::path> included_;
  uint64_t sum_ = 0;
  bool is_moving_ = false;
};

}  // namespace

std::optional<std::string> dependency_key(const Installation& installation, const Source& source,
                                          const std::vector<ChannelData>& channels) {
  try {
    return KeyMaker(installation, source, channels).make();
  } catch (const std::system_error&) {
    return std::nullopt;  // pip will meet the same unreadable file, and say so.
  }
}

}  // namespace smcluster
