#include "emulator/storage/overlap.hpp"

#include <fmt/format.h>

#include "emulator/storage/locations.hpp"
#include "launcher/support/errors.hpp"

namespace smcluster {
namespace {

[[noreturn]] void refuse(const Output& output, const std::string& name, const fs::path& path) {
  throw InputError(fmt::format(
      "{0} ({1}) lies in {2} ({3}), which this run could change or remove; give {2} a place of its "
      "own",
      name, path.string(), output.name, output.path.string()));
}

bool is_channel(const Input& input) {
  return input.kind == Input::Kind::local_channel || input.kind == Input::Kind::s3_channel;
}

void require_outside_of_channel(const Output& output, const Input& input, Nesting& nesting) {
  const bool adds_to_data =
      (output.kind == Output::Kind::checkpoints && is_channel(input)) ||
      (output.kind == Output::Kind::artifacts && input.kind == Input::Kind::local_channel);
  if (!adds_to_data || !nesting.is_inside(output.path, input.path)) return;
  throw InputError(fmt::format(
      "{0} ({1}) lies in {2} ({3}), whose data must not change; give {0} a place outside it",
      output.name, output.path.string(), input.name, input.path.string()));
}

/// Asks the kernel once for each folder, and once for each link.
void require_files_outside(const Output& output, const Input& input) {
  if (input.files == nullptr || output.kind == Output::Kind::earlier_copy) return;
  if (!is_present(output.path)) return;
  std::error_code missing;
  const std::string place = fs::canonical(output.path, missing);
  if (missing) return;
  std::string_view folder;
  std::string real_folder;
  for (const Object& file : *input.files) {
    if (output.kind == Output::Kind::artifacts && !file.via_link) continue;
    const size_t name_start = file.source.rfind('/') + 1;
    const std::string_view parent = std::string_view(file.source).substr(0, name_start);
    if (parent != folder) real_folder = fs::canonical(parent, missing) / "";
    folder = parent;
    const std::string real = file.via_link ? fs::canonical(file.source, missing).string()
                                           : real_folder + file.source.substr(name_start);
    if (real.starts_with(place) && (real.size() == place.size() || real[place.size()] == '/'))
      refuse(output, "a file of " + input.name, file.source);
  }
}

/// Checkpoints are written through the store's links to folders.
void add_linked_folders(std::vector<Output>& outputs) {
  for (const Output& store : std::vector(outputs)) {
    if (store.kind != Output::Kind::checkpoints) continue;
    Objects ignored;
    list_objects(store.path, "", ignored, [&](const std::string& key, const struct stat& status) {
      if (S_ISDIR(status.st_mode) && fs::is_symlink(store.path / key))
        outputs.push_back({store.name, store.path / key, store.kind});
      return false;
    });
  }
}

void require_apart(const Output& outer, const Output& inner, Nesting& nesting) {
  // On AWS too, checkpoints and artifacts may share a prefix, and a file system may hold either.
  const bool may_share =
      outer.name == inner.name || outer.kind == Output::Kind::file_system ||
      outer.kind == Output::Kind::artifacts ||
      (outer.kind == Output::Kind::checkpoints && inner.kind == Output::Kind::artifacts);
  if (!may_share && nesting.is_inside(inner.path, outer.path))
    refuse(outer, inner.name, inner.path);
}

void require_roots_outside(const std::vector<Input>& inputs, const std::vector<Output>& outputs,
                           Nesting& nesting) {
  for (const Output& output : outputs) {
    // An input exists, and so lies in nothing that does not.
    if (!is_present(output.path)) continue;
    for (const Input& input : inputs) {
      const bool expected = output.kind == Output::Kind::file_system &&
                            (is_channel(input) || input.kind == Input::Kind::surroundings);
      if (!expected && nesting.is_inside(input.path, output.path))
        refuse(output, input.name, input.path);
    }
  }
}

}  // namespace

void require_no_overlap(const std::vector<Input>& inputs, std::vector<Output> outputs) {
  Nesting nesting;
  // Before any folder is walked, since the store may be the whole home folder by mistake.
  require_roots_outside(inputs, outputs, nesting);
  const size_t named = outputs.size();
  add_linked_folders(outputs);
  if (outputs.size() > named) require_roots_outside(inputs, outputs, nesting);
  for (const Output& output : outputs) {
    for (const Input& input : inputs) {
      require_outside_of_channel(output, input, nesting);
      if (output.kind != Output::Kind::file_system || !is_channel(input))
        require_files_outside(output, input);
    }
    for (const Output& other : outputs) require_apart(output, other, nesting);
  }
}

}  // namespace smcluster
