// Prints what a host gets from the libc functions whose own calls no preloaded library sees.

#include <arpa/inet.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <netdb.h>
#include <unistd.h>
#include <wordexp.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>

namespace {

std::set<std::string> found;

void print_found(const char* label) {
  printf("%s", label);
  for (const auto& path : found) printf(" %s", path.c_str());
  printf("\n");
  found.clear();
}

void walk_trees() {
  std::string root = "/opt/ml/model/a";
  const std::array<char*, 2> roots{root.data(), nullptr};
  FTS* stream = fts_open(roots.data(), FTS_PHYSICAL, nullptr);
  while (const FTSENT* entry = fts_read(stream)) {
    fts_children(stream, 0);
    if (access(entry->fts_accpath, R_OK) == 0) found.emplace(entry->fts_path, entry->fts_pathlen);
  }
  fts_close(stream);
  print_found("fts");

  const auto visit = [](const char* path, const struct stat*, int, FTW* position) {
    found.insert(std::string(path) + "=" + (path + position->base));
    return 0;
  };
  nftw("/opt/ml/model/a/", visit, 4, 0);
  print_found("nftw");
}

void expand_words() {
  wordexp_t words{};
  wordexp("$SM_MODEL_DIR/*/??? '/opt/ml/model/*' /opt/ml/no*", &words, 0);
  wordexp("/opt/ml/model/a/[t]wo $((2*3))", &words, WRDE_APPEND);
  printf("wordexp");
  for (size_t i = 0; i < words.we_wordc; ++i) printf(" %s", words.we_wordv[i]);
  printf("\n");
  wordfree(&words);
}

void look_up() {
  const addrinfo hints{.ai_family = AF_INET};
  gaicb request{.ar_name = "algo-2", .ar_request = &hints};
  gaicb* list = &request;
  if (getaddrinfo_a(GAI_WAIT, &list, 1, nullptr) != 0 || gai_error(&request) != 0) return;
  printf("getaddrinfo_a %s\n",
         inet_ntoa(reinterpret_cast<sockaddr_in*>(request.ar_result->ai_addr)->sin_addr));
}

}  // namespace

int main() {
  const char* prepare =
      "cd /opt/ml/model && mkdir a && touch a/one a/two && cp /bin/sh /opt/ml/output/sh";
  if (system(prepare) != 0) return 1;
  walk_trees();
  expand_words();
  look_up();
  fflush(stdout);
  std::array<std::string, 3> words{"sh", "-c", "echo execveat $(/bin/uname -n)"};
  const std::array<char*, 4> argv{words[0].data(), words[1].data(), words[2].data(), nullptr};
  const std::array<char*, 1> no_variables{};
  return execveat(AT_FDCWD, "/opt/ml/output/sh", argv.data(), no_variables.data(), 0);
}
