#pragma once

#include <dlfcn.h>

#include <atomic>

// Everything in this library may run in a vfork child, a signal handler or any thread, and before
// its own constructor. So it takes no locks, and allocates only where the libc function would.

namespace smcluster::preload {

/// The function that a hook hides. dlsym locks and allocates, so the library's constructor looks
/// them all up; only another library's constructor can come earlier.
struct alignas(16) HiddenFunction {
  const char* name;
  std::atomic<void*> address;

  void* get();
};

}  // namespace smcluster::preload

/// Defines the exported function `name`, which never calls the one that it hides. The assembler
/// label keeps it apart from libc's declaration, which differs between releases and between C and
/// C++.
#define REPLACEMENT(result, name, parameters)                                                     \
  extern "C" __attribute__((visibility("default"))) result hook_##name parameters __asm__(#name); \
  extern "C" result hook_##name parameters

/// Likewise, for one that calls NEXT(name).
#define HOOK(result, name, parameters)                                                         \
  [[gnu::section("hidden_functions")]] constinit HiddenFunction hidden_##name{#name, nullptr}; \
  REPLACEMENT(result, name, parameters)

#define NEXT(name) reinterpret_cast<decltype(&hook_##name)>(hidden_##name.get())
