// Keeps this library in every program that a host starts, whatever environment it is given.

#include <alloca.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "emulator/preload/hook.hpp"
#include "emulator/preload/observe.hpp"
#include "emulator/preload/paths.hpp"

namespace smcluster::preload {
namespace {

constexpr const char* preload_prefix = "LD_PRELOAD=";

const char* preloaded_by(Strings environment) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (starts_with(*environment, preload_prefix)) return *environment + strlen(preload_prefix);
  }
  return "";
}

/// Calls `start` with a copy of the environment that names this host and preloads this library.
template <typename Start>
int with_library(Strings environment, Start start) {
  const char* library = host().job->library.data();
  const char* others = preloaded_by(environment);
  const size_t size = strlen(preload_prefix) + strlen(library) + strlen(others) + 2;
  auto* preload = static_cast<char*>(alloca(size));
  if (strstr(others, library) != nullptr) {
    snprintf(preload, size, "%s%s", preload_prefix, others);
  } else {
    snprintf(preload, size, "%s%s%s%s", preload_prefix, library, *others != 0 ? ":" : "", others);
  }

  const size_t count = count_of(environment);
  auto* copy = static_cast<const char**>(alloca((count + 3) * sizeof(char*)));
  const char** end = copy;
  bool names_host = false;
  for (size_t i = 0; i < count; ++i) {
    names_host = names_host ||
                 strncmp(environment[i], host().assignment.data(), strlen(host_variable) + 1) == 0;
    if (!starts_with(environment[i], preload_prefix)) *end++ = environment[i];
  }
  *end++ = preload;
  if (!names_host) *end++ = host().assignment.data();
  *end = nullptr;
  return start(copy);
}

template <typename Start>
int launch(const char* path, Strings argv, Strings environment, Start start) {
  if (host().job == nullptr) return start(path, argv, environment);
  StandIn stand_in;
  if (observe_launch(path, argv, environment, stand_in)) {
    return start(stand_in.argv[0], stand_in.argv.data(), nullptr);
  }
  const RealPath real = looked_at(path);
  return with_library(environment, [&](Strings complete) {
    return start(strchr(path, '/') != nullptr ? real : path, argv, complete);
  });
}

/// libc's own search of PATH would miss the folders below /opt/ml.
const char* search_path(const char* name, PathText& found) {
  const char* folders = getenv("PATH");
  if (strchr(name, '/') != nullptr || folders == nullptr || strstr(folders, "/opt/ml") == nullptr)
    return name;
  while (*folders != 0) {
    const size_t size = strcspn(folders, ":");
    snprintf(found.data(), found.size(), "%.*s/%s", static_cast<int>(size), folders, name);
    if (access(found.data(), X_OK) == 0) return found.data();
    folders += size + strspn(folders + size, ":");
  }
  return name;
}

/// Calls `start` with the words of an execl call, leaving `rest` after their closing null.
template <typename Start>
int with_words(const char* first, va_list& rest, Start start) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 1;
  for (const char* word = first; word != nullptr; word = va_arg(counting, const char*)) ++count;
  va_end(counting);
  auto* words = static_cast<const char**>(alloca(count * sizeof(char*)));
  words[0] = first;
  for (size_t i = 1; i < count; ++i) words[i] = va_arg(rest, const char*);
  return start(words);
}

/// system() and popen() start their shell from inside libc, with the process's own environment.
void restore_own_environment() {
  if (host().job == nullptr) return;
  if (getenv(host_variable) == nullptr) putenv(host().assignment.data());
  if (strstr(preloaded_by(environ), host().job->library.data()) != nullptr) return;
  with_library(environ,
               [](Strings complete) { return setenv("LD_PRELOAD", preloaded_by(complete), 1); });
}

}  // namespace

HOOK(int, execve, (const char* path, Strings argv, Strings environment)) {
  return launch(path, argv, environment, NEXT(execve));
}
HOOK(int, execvpe, (const char* name, Strings argv, Strings environment)) {
  PathText found;
  return launch(search_path(name, found), argv, environment, NEXT(execvpe));
}
HOOK(int, execv, (const char* path, Strings argv)) {
  return hook_execve(path, argv, environ);
}
HOOK(int, execvp, (const char* name, Strings argv)) {
  return hook_execvpe(name, argv, environ);
}

HOOK(int, fexecve, (int program, Strings argv, Strings environment)) {
  const auto start = [&](Strings complete) { return NEXT(fexecve)(program, argv, complete); };
  return host().job == nullptr ? start(environment) : with_library(environment, start);
}

#define LIST_FORM(name, call)                                                       \
  HOOK(int, name, (const char* path, const char* first, ...)) {                     \
    va_list rest;                                                                   \
    va_start(rest, first);                                                          \
    const int result = with_words(first, rest, [&](Strings argv) { return call; }); \
    va_end(rest);                                                                   \
    return result;                                                                  \
  }
LIST_FORM(execl, hook_execv(path, argv))
LIST_FORM(execlp, hook_execvp(path, argv))
LIST_FORM(execle, hook_execve(path, argv, va_arg(rest, Strings)))

#define SPAWN_FORM(name, program)                                                      \
  HOOK(int, name,                                                                      \
       (pid_t * child, const char* path, void* actions, void* options, Strings argv,   \
        Strings environment)) {                                                        \
    [[maybe_unused]] PathText found;                                                   \
    return launch(program, argv, environment,                                          \
                  [&](const char* real, Strings words, Strings complete) {             \
                    return NEXT(name)(child, real, actions, options, words, complete); \
                  });                                                                  \
  }
SPAWN_FORM(posix_spawn, path)
SPAWN_FORM(posix_spawnp, search_path(path, found))

HOOK(int, system, (const char* command)) {
  restore_own_environment();
  return NEXT(system)(command);
}

HOOK(void*, popen, (const char* command, const char* mode)) {
  restore_own_environment();
  return NEXT(popen)(command, mode);
}

}  // namespace smcluster::preload
