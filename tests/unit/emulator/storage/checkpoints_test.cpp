#include "emulator/storage/checkpoints.hpp"

#include <fcntl.h>

#include "emulator/host/processes.hpp"
#include "emulator/storage/objects.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

/// Every write has a text of its own, so a text stands for a version.
using Texts = std::map<std::string, std::string>;

Texts read_tree(const fs::path& folder) {
  Objects files;
  list_objects(folder, "", files);
  Texts texts;
  for (const auto& file : files) texts[file.key] = read_file(file.source);
  return texts;
}

/// A host's real folder and sync, beside what a simple model expects of them.
class ModelHost {
 public:
  ModelHost(fs::path folder, const fs::path& store, Texts& expected)
      : folder_(std::move(folder)), expected_(expected), files_(expected), held_(expected) {
    for (const auto& [key, text] : files_) write_atomically(folder_ / key, text);
    sync_.emplace(store, read_store_versions(store), take_snapshot({}, folder_));
  }

  void write(const std::string& key, const std::string& text, bool stays_open) {
    write_atomically(folder_ / key, text);
    files_[key] = text;
    open_.erase(key);
    if (stays_open) open_[key] = open_file(folder_ / key, O_WRONLY);
  }

  void close(const std::string& key) { open_.erase(key); }

  void remove(const std::string& key) {
    fs::remove(folder_ / key);
    files_.erase(key);
    open_.erase(key);
  }

  void sync() {
    CheckpointSnapshot now = take_snapshot({}, folder_);
    now.note_writers(files_open_for_writing({getpid()}));
    EXPECT_THAT(sync_->apply(now, [] { return true; }), IsEmpty());
    for (const auto& [key, text] : files_) {
      if (!open_.contains(key) && held_[key] != text) expected_[key] = held_[key] = text;
    }
    for (const auto& [key, text] : Texts(held_)) {
      if (files_.contains(key)) continue;
      if (expected_.contains(key) && expected_[key] == text) expected_.erase(key);
      held_.erase(key);
    }
  }

 private:
  fs::path folder_;
  Texts& expected_;
  Texts files_;
  Texts held_;
  std::map<std::string, Fd> open_;
  std::optional<CheckpointSync> sync_;
};

TEST(Checkpoints, RandomWritesAndRemovalsOfSeveralHostsMatchTheModel) {
  const Words keys{"last", "best", "step/a", "step/b", "deep/er/c"};
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    const TemporaryFolder folder;
    const fs::path store = folder.path() / "store";
    Texts expected{{"last", "old"}, {"step/a", "older"}};
    for (const auto& [key, text] : expected) write_atomically(store / key, text);
    std::vector<std::unique_ptr<ModelHost>> hosts;
    for (const char* name : {"a", "b", "c"})
      hosts.push_back(std::make_unique<ModelHost>(folder.path() / name, store, expected));
    for (int step = 0; step < 120; ++step) {
      ModelHost& host = *hosts[random() % hosts.size()];
      const std::string& key = keys[random() % keys.size()];
      const auto action = random() % 8;
      if (action < 3) host.write(key, std::to_string(step), action == 0);
      if (action == 3) host.close(key);
      if (action == 4 || action == 5) host.remove(key);
      if (action > 5) host.sync();
      ASSERT_EQ(read_tree(store), expected) << "seed " << seed << ", step " << step;
    }
  }
}

class OneHost : public testing::Test {
 protected:
  OneHost() {
    for (const fs::path& place : {store, own}) write_atomically(place / "step/old", "old");
    sync.emplace(store, read_store_versions(store), take_snapshot({}, own));
  }

  TemporaryFolder folder;
  fs::path store = folder.path() / "store";
  fs::path own = folder.path() / "own";
  std::optional<CheckpointSync> sync;
};

TEST_F(OneHost, AFileThatChangesWhileItIsCopiedIsNotStoredAndCostsNoOlderOne) {
  fs::remove(own / "step/old");
  write_file(own / "new", "half");
  sync->apply(take_snapshot({}, own), [&] {
    append_file(own / "new", " more");
    return true;
  });
  EXPECT_EQ(read_tree(store), (Texts{{"step/old", "old"}}));
}

TEST_F(OneHost, AnUnreadableFolderIsNotAnEmptyOne) {
  CheckpointSnapshot now{.unreadable = {"step"}};
  sync->apply(now, [] { return true; });
  EXPECT_EQ(read_tree(store).size(), 1U);
  now.unreadable = {"ste"};
  sync->apply(now, [] { return true; });
  EXPECT_THAT(names_in(store), IsEmpty());
}

}  // namespace
}  // namespace smcluster
