#include "emulator/serve/object_store.hpp"

#include <set>

#include "emulator/serve/digest.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster::api {
namespace {

Words list_by_pages(ObjectStore& store, ListQuery query) {
  Words listed;
  for (bool more = true; more;) {
    const auto page = store.list("b", query);
    more = page.size() > query.limit;
    for (size_t i = 0; i < std::min(page.size(), query.limit); ++i)
      query.after = listed.emplace_back(page[i].key);
  }
  return listed;
}

TEST(ObjectStore, RandomListingsEqualThoseOfASortedSet) {
  const TemporaryFolder folder;
  std::mt19937 random(1);
  std::set<std::string> keys;
  for (int i = 0; i < 150; ++i)
    keys.insert(random_text(random, {"a", "a/", "-", "b/", "é", "0"}, 4) + "z");
  for (const auto& key : keys) write_atomically(folder.path() / "b" / key, "");
  ObjectStore store(folder.path());
  for (int round = 0; round < 200; ++round) {
    const ListQuery query{random_text(random, {"a", "/", "-", "b"}, 2),
                          random_text(random, {"/", "-"}, 1), "", 1 + random() % 9};
    std::set<std::string> expected;
    for (const auto& key : keys) {
      const size_t cut = query.delimiter.empty() ? std::string::npos
                                                 : key.find(query.delimiter, query.prefix.size());
      if (key.starts_with(query.prefix))
        expected.insert(cut == std::string::npos ? key : key.substr(0, cut + 1));
    }
    ASSERT_EQ(list_by_pages(store, query), Words(expected.begin(), expected.end()))
        << query.prefix << " " << query.delimiter;
  }
}

TEST(Digest, ChecksumsHaveTheirStandardCheckValues) {
  EXPECT_EQ(to_hex(digest_of("crc32", "123456789")), "cbf43926");
  EXPECT_EQ(to_hex(digest_of("crc32c", "123456789")), "e3069283");
  EXPECT_EQ(to_hex(digest_of("crc64nvme", "123456789")), "ae8b14860a799888");
}

}  // namespace
}  // namespace smcluster::api
