// Keeps this library and Python's start-up hook in every program that a host starts, whatever
// environment it is given.

#include "emulator/guest/preload/exec_hooks.hpp"

#include <alloca.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "emulator/guest/preload/hook.hpp"
#include "emulator/guest/preload/observe.hpp"
#include "emulator/guest/preload/paths.hpp"

namespace smcluster::preload {
namespace {

constexpr const char* preload_prefix = "LD_PRELOAD=";
constexpr const char* python_prefix = "PYTHONPATH=";

const char* value_in(Strings environment, const char* prefix) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (starts_with(*environment, prefix)) return *environment + strlen(prefix);
  }
  return "";
}

/// A variable that is a list with colons between, and must start with one item of ours.
struct ListVariable {
  const char* prefix;
  const char* ours;
  const char* given;

  size_t size() const { return strlen(prefix) + strlen(ours) + strlen(given) + 2; }

  const char* write_to(char* assignment) const {
    char* end = stpcpy(stpcpy(assignment, prefix), ours);
    for (const char* item = given; *given != 0; item += strcspn(item, ":") + 1) {
      const size_t length = strcspn(item, ":");
      if (length != strlen(ours) || !starts_with(item, ours)) {
        *end++ = ':';
        end = static_cast<char*>(mempcpy(end, item, length));
      }
      if (item[length] == 0) break;
    }
    *end = 0;
    return assignment;
  }
};

/// Whether the environment has a value for the variable of an assignment.
bool is_assigned(Strings environment, const char* assignment) {
  const size_t length = strcspn(assignment, "=") + 1;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (strncmp(*environment, assignment, length) == 0) return true;
  }
  return false;
}

/// Calls `start` with a copy of the environment that names this host, this library and the hook.
template <typename Start>
int with_library(Strings environment, Start start) {
  const JobState& job = *host().job;
  const ListVariable preload{preload_prefix, job.library.data(),
                             value_in(environment, preload_prefix)};
  const ListVariable python{python_prefix, job.python_hook.data(),
                            value_in(environment, python_prefix)};
  const size_t count = count_of(environment);
  auto* copy = static_cast<const char**>(alloca((count + 5) * sizeof(char*)));
  const char** end = copy;
  for (size_t i = 0; i < count; ++i) {
    if (!starts_with(environment[i], preload_prefix) && !starts_with(environment[i], python_prefix))
      *end++ = environment[i];
  }
  auto* lists = static_cast<char*>(alloca(preload.size() + python.size()));
  *end++ = preload.write_to(lists);
  *end++ = python.write_to(lists + preload.size());
  for (const char* assignment : {host().assignment.data(), host().slot().stand_in_gpus.data()}) {
    if (*assignment != 0 && !is_assigned(environment, assignment)) *end++ = assignment;
  }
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

}  // namespace

void restore_own_environment() {
  if (host().job == nullptr) return;
  if (getenv(host_variable) == nullptr) putenv(host().assignment.data());
  if (strstr(value_in(environ, preload_prefix), host().job->library.data()) != nullptr) return;
  with_library(environ, [](Strings complete) {
    return setenv("LD_PRELOAD", value_in(complete, preload_prefix), 1);
  });
}

HOOK(int, execve, (const char* path, Strings argv, Strings environment)) {
  return launch(path, argv, environment, NEXT(execve));
}
HOOK(int, execvpe, (const char* name, Strings argv, Strings environment)) {
  PathText found;
  return launch(search_path(name, found), argv, environment, NEXT(execvpe));
}
REPLACEMENT(int, execv, (const char* path, Strings argv)) {
  return hook_execve(path, argv, environ);
}
REPLACEMENT(int, execvp, (const char* name, Strings argv)) {
  return hook_execvpe(name, argv, environ);
}

HOOK(int, fexecve, (int program, Strings argv, Strings environment)) {
  const auto start = [&](Strings complete) { return NEXT(fexecve)(program, argv, complete); };
  return host().job == nullptr ? start(environment) : with_library(environment, start);
}

REPLACEMENT(int, execveat,
            (int directory, const char* path, Strings argv, Strings environment, int flags)) {
  // Older releases of libc have no wrapper to hide.
  return launch(path, argv, environment, [&](const char* real, Strings words, Strings complete) {
    return static_cast<int>(syscall(SYS_execveat, directory, real, words, complete, flags));
  });
}

#define LIST_FORM(name, call)                                                       \
  REPLACEMENT(int, name, (const char* path, const char* first, ...)) {              \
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
