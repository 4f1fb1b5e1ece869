#include "emulator/storage/archive.hpp"

#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

TEST(Archive, RandomFilesSurvivePackingAndUnpacking) {
  const TemporaryFolder folder;
  std::mt19937 random(1);
  std::vector<Member> members;
  for (int i = 0; i < 30; ++i) {
    members.push_back(
        {std::to_string(i) + random_text(random, {"é", " ", "/x", "\n", std::string(20, 'n')}, 10),
         folder.path() / std::to_string(i)});
    write_file(members.back().source,
               random_text(random, {"a", std::to_string(random()), std::string(9000, '\0')}, 200));
  }
  pack_archive(members, folder.path() / "a.tar.gz", [](uint64_t) {});
  unpack_archive(folder.path() / "a.tar.gz", folder.path() / "out");
  for (const auto& [name, source] : members)
    EXPECT_TRUE(read_file(folder.path() / "out" / name) == read_file(source)) << name;
}

TEST(Archive, CancellingKeepsTheEarlierArchive) {
  const TemporaryFolder folder;
  const fs::path archive = folder.path() / "a.tar.gz";
  write_file(archive, "earlier");
  EXPECT_THROW(
      pack_archive({{"a", archive}}, archive, [](uint64_t) { throw InputError("cancelled"); }),
      InputError);
  EXPECT_EQ(read_file(archive), "earlier");
  EXPECT_THAT(names_in(folder.path()), ElementsAre("a.tar.gz"));
}

}  // namespace
}  // namespace smcluster
