// The libc functions that return paths, or that reach files by ways of their own.

#include <dirent.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "emulator/guest/preload/hook.hpp"
#include "emulator/guest/preload/paths.hpp"

namespace smcluster::preload {
namespace {

char* hand_back(PathText& path, char* buffer, size_t size) {
  to_host_view(path);
  const size_t needed = strlen(path.data()) + 1;
  if (buffer == nullptr && size == 0) size = needed;
  if (size < needed) {
    errno = ERANGE;
    return nullptr;
  }
  if (buffer == nullptr) buffer = static_cast<char*>(malloc(size));
  if (buffer != nullptr) memcpy(buffer, path.data(), needed);
  return buffer;
}

}  // namespace

HOOK(char*, getcwd, (char* buffer, size_t size)) {
  PathText path;
  if (NEXT(getcwd)(path.data(), path.size()) == nullptr) return NEXT(getcwd)(buffer, size);
  return hand_back(path, buffer, size);
}
REPLACEMENT(char*, __getcwd_chk, (char* buffer, size_t size, size_t /*capacity*/)) {
  return hook_getcwd(buffer, size);
}
REPLACEMENT(char*, get_current_dir_name, ()) {
  return hook_getcwd(nullptr, 0);
}

HOOK(char*, realpath, (const char* path, char* buffer)) {
  PathText resolved;
  if (NEXT(realpath)(looked_at(path), resolved.data()) == nullptr) return nullptr;
  return hand_back(resolved, buffer, buffer != nullptr ? PATH_MAX : 0);
}
REPLACEMENT(char*, __realpath_chk, (const char* path, char* buffer, size_t /*capacity*/)) {
  return hook_realpath(path, buffer);
}
REPLACEMENT(char*, canonicalize_file_name, (const char* path)) {
  return hook_realpath(path, nullptr);
}

HOOK(ssize_t, readlinkat, (int directory, const char* path, char* buffer, size_t size)) {
  PathText target;
  const ssize_t length =
      NEXT(readlinkat)(directory, looked_at(path, directory), target.data(), target.size() - 1);
  if (length < 0) return length;
  target[static_cast<size_t>(length)] = 0;
  to_host_view(target);
  const size_t kept = std::min(size, strlen(target.data()));
  std::copy_n(target.data(), kept, buffer);
  return static_cast<ssize_t>(kept);
}
REPLACEMENT(ssize_t, readlink, (const char* path, char* buffer, size_t size)) {
  return hook_readlinkat(AT_FDCWD, path, buffer, size);
}
REPLACEMENT(ssize_t, __readlink_chk,
            (const char* path, char* buffer, size_t size, size_t /*capacity*/)) {
  return hook_readlinkat(AT_FDCWD, path, buffer, size);
}
REPLACEMENT(ssize_t, __readlinkat_chk,
            (int directory, const char* path, char* buffer, size_t size, size_t /*capacity*/)) {
  return hook_readlinkat(directory, path, buffer, size);
}

HOOK(int, glob, (const char* pattern, int flags, void* on_error, glob_t* found)) {
  if ((flags & GLOB_ALTDIRFUNC) != 0) return NEXT(glob)(pattern, flags, on_error, found);
  // glob's own calls stay inside libc; these pass through the hooks.
  found->gl_opendir = [](const char* path) -> void* { return opendir(path); };
  found->gl_readdir = [](void* folder) { return readdir(static_cast<DIR*>(folder)); };
  found->gl_closedir = [](void* folder) { closedir(static_cast<DIR*>(folder)); };
  found->gl_stat = stat;
  found->gl_lstat = lstat;
  return NEXT(glob)(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
}
REPLACEMENT(int, glob64, (const char* pattern, int flags, void* on_error, glob_t* found)) {
  return hook_glob(pattern, flags, on_error, found);
}

namespace {

using Dlopen = void* (*)(const char*, int);

[[gnu::noinline]] void* open_redirected(Dlopen next, const char* path, int flags) {
  return next(looked_at(path), flags);
}

[[gnu::noinline]] bool is_redirected(const char* path) {
  return path != nullptr && strchr(path, '/') != nullptr && looked_at(path).redirected();
}

/// Beside the stand-in's GPUs, a library must not find the machine's own.
[[gnu::noinline]] bool is_hidden_driver(const char* path) {
  if (path == nullptr || host().job == nullptr || host().slot().stand_in_gpus[0] == 0) return false;
  return starts_with(file_name(path), "libcuda.so") ||
         starts_with(file_name(path), "libnvidia-ml.so");
}

}  // namespace

// dlopen searches the RUNPATH of whoever it would return to, so the usual way must be a tail call.
HOOK(void*, dlopen, (const char* path, int flags)) {
  const auto next = NEXT(dlopen);
  if (is_hidden_driver(path)) return next("/hidden-by-smcluster/libcuda.so.1", flags);
  return is_redirected(path) ? open_redirected(next, path, flags) : next(path, flags);
}

}  // namespace smcluster::preload
