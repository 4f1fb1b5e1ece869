// The libc functions that walk a tree. Their own calls stay inside libc, so they start at the real
// folder, and each path that they report is rewritten.

#include <fts.h>
#include <ftw.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "emulator/guest/preload/hook.hpp"
#include "emulator/guest/preload/paths.hpp"

namespace smcluster::preload {
namespace {

using Visit = int (*)(const char*, const struct stat*, int, FTW*);

/// The walk that this thread is in. Callbacks get no pointer of their own.
struct TreeWalk {
  Visit visit;
  const char* given;
  size_t given_size;
  size_t real_size;
  bool has_position;
};
[[gnu::tls_model("initial-exec")]] thread_local const TreeWalk* current_walk;

size_t size_without_last_slashes(const char* path) {
  size_t size = strlen(path);
  while (size > 1 && path[size - 1] == '/') --size;
  return size;
}

int visit_as_given(const char* real, const struct stat* status, int type, FTW* position) {
  const TreeWalk& walk = *current_walk;
  PathText path;
  snprintf(path.data(), path.size(), "%.*s%s", static_cast<int>(walk.given_size), walk.given,
           real + walk.real_size);
  FTW moved{static_cast<int>(file_name(path.data()) - path.data()),
            walk.has_position ? position->level : 0};
  return walk.visit(path.data(), status, type, &moved);
}

/// ftw's callback lacks the last parameter of nftw's, which the calling conventions allow.
template <typename Start>
int walk_tree(const char* path, Visit visit, bool has_position, Start start) {
  const RealPath real = looked_at(path);
  if (!real.redirected()) return start(path, visit);
  const TreeWalk walk{visit, path, size_without_last_slashes(path), size_without_last_slashes(real),
                      has_position};
  const TreeWalk* outer = std::exchange(current_walk, &walk);
  const int result = start(real, visit_as_given);
  current_walk = outer;
  return result;
}

/// An fts stream with a redirected root. libc builds every path in one buffer, so the latest entry
/// borrows another until the next call.
struct Stream {
  std::atomic<FTS*> handle;
  FTSENT* borrower;
  char* real_path;
  PathText seen_path;

  void lend_to(FTSENT* entry) {
    if (entry == nullptr || entry->fts_pathlen >= seen_path.size()) return;
    memcpy(seen_path.data(), entry->fts_path, entry->fts_pathlen + size_t{1});
    to_host_view(seen_path);
    borrower = entry;
    real_path = std::exchange(entry->fts_path, seen_path.data());
    entry->fts_pathlen = static_cast<unsigned short>(strlen(entry->fts_path));
  }

  void take_back() {
    if (borrower == nullptr) return;
    borrower->fts_path = real_path;
    borrower->fts_pathlen = static_cast<unsigned short>(strlen(real_path));
    borrower = nullptr;
  }
};
// Without constinit, every program would touch each of these pages as it starts.
constinit std::array<Stream, 64> streams{};

Stream* stream_of(FTS* handle) {
  for (Stream& stream : streams) {
    if (stream.handle == handle) return &stream;
  }
  return nullptr;
}

bool claim_stream(FTS* handle) {
  for (Stream& stream : streams) {
    FTS* unused = nullptr;
    if (stream.handle.compare_exchange_strong(unused, handle)) return true;
  }
  return false;
}

}  // namespace

HOOK(int, nftw, (const char* path, Visit visit, int descriptors, int flags)) {
  return walk_tree(path, visit, true, [&](const char* root, Visit callback) {
    return NEXT(nftw)(root, callback, descriptors, flags);
  });
}

HOOK(int, ftw, (const char* path, Visit visit, int descriptors)) {
  return walk_tree(path, visit, false, [&](const char* root, Visit callback) {
    return NEXT(ftw)(root, callback, descriptors);
  });
}

HOOK(int, fts_close, (FTS * handle)) {
  if (Stream* stream = stream_of(handle)) {
    stream->take_back();
    stream->handle = nullptr;
  }
  return NEXT(fts_close)(handle);
}

HOOK(FTS*, fts_open, (const char* const* roots, int options, void* compare)) {
  const size_t count = count_of(roots);
  auto* real_roots = static_cast<const char**>(calloc(count + 1, sizeof(char*)));
  if (real_roots == nullptr) return nullptr;
  bool redirected = false;
  for (size_t i = 0; i < count; ++i) {
    const RealPath real = looked_at(roots[i]);
    real_roots[i] = strdup(real);
    redirected = redirected || real.redirected();
  }
  FTS* handle = NEXT(fts_open)(real_roots, options, compare);
  for (size_t i = 0; i < count; ++i) free(const_cast<char*>(real_roots[i]));
  free(real_roots);
  if (handle == nullptr || !redirected || claim_stream(handle)) return handle;
  NEXT(fts_close)(handle);
  errno = EMFILE;
  return nullptr;
}

HOOK(FTSENT*, fts_read, (FTS * handle)) {
  Stream* stream = stream_of(handle);
  if (stream == nullptr) return NEXT(fts_read)(handle);
  stream->take_back();
  FTSENT* entry = NEXT(fts_read)(handle);
  stream->lend_to(entry);
  return entry;
}

HOOK(FTSENT*, fts_children, (FTS * handle, int options)) {
  Stream* stream = stream_of(handle);
  if (stream == nullptr || stream->borrower == nullptr) return NEXT(fts_children)(handle, options);
  FTSENT* folder = stream->borrower;
  stream->take_back();
  FTSENT* children = NEXT(fts_children)(handle, options);
  stream->lend_to(folder);
  return children;
}

// On 64-bit Linux, these are the same functions.
// clang-format off
REPLACEMENT(int, nftw64, (const char* p, Visit v, int d, int f)) { return hook_nftw(p, v, d, f); }
REPLACEMENT(int, ftw64, (const char* p, Visit v, int d)) { return hook_ftw(p, v, d); }
REPLACEMENT(FTS*, fts64_open, (const char* const* r, int o, void* c)) { return hook_fts_open(r, o, c); }
REPLACEMENT(FTSENT*, fts64_read, (FTS* h)) { return hook_fts_read(h); }
REPLACEMENT(FTSENT*, fts64_children, (FTS* h, int o)) { return hook_fts_children(h, o); }
REPLACEMENT(int, fts64_close, (FTS* h)) { return hook_fts_close(h); }
// clang-format on

}  // namespace smcluster::preload
