#include "emulator/storage/path_map.hpp"

#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

TEST(PathMap, NoSpellingOfAPathLeavesTheHostsFolder) {
  const PathMap paths({OwnFolder{.seen_as = "/opt/ml", .real = "/runs/algo-1"}});
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const fs::path seen = "/opt/ml/" + random_text(random, {"/", "./", "a/", "../", "ml/", "b"}, 6);
    const fs::path normal = seen.lexically_normal();
    const bool is_own = (normal.string() + "/").starts_with("/opt/ml/");
    const fs::path real = paths.to_machine(seen);
    EXPECT_EQ(real.string().starts_with("/runs/algo-1"), is_own) << seen;
    EXPECT_EQ(paths.to_host(real).lexically_normal() / "", normal / "") << seen;
  }
  EXPECT_EQ(paths.to_machine("/opt/mlx"), "/opt/mlx");
}

TEST(PathMap, LinksAreFollowedAsTheHostWould) {
  const TemporaryFolder folder;
  const fs::path own = fs::canonical(folder.path());
  const PathMap paths({OwnFolder{.seen_as = "/opt/ml", .real = own}});
  fs::create_directories(own / "checkpoints/best");
  fs::create_symlink("/opt/ml/checkpoints/best", own / "model");
  fs::create_symlink(own / "model", own / "stored-real");
  fs::create_symlink("../../etc", own / "out");
  fs::create_symlink("loop", own / "loop");
  EXPECT_EQ(paths.resolve("/opt/ml/stored-real/../x"), own / "checkpoints/x");
  EXPECT_EQ(paths.resolve("/opt/ml/out"), fs::canonical("/etc"));
  EXPECT_EQ(paths.resolve("/opt/ml/loop"), std::nullopt);
}

}  // namespace
}  // namespace smcluster
