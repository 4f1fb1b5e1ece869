#pragma once

#include <dlfcn.h>

#include <atomic>

// Everything in this library may run in a vfork child, a signal handler or any thread, and before
// its own constructor. So it takes no locks, and allocates only where the libc function would.

/// Defines the exported function `name`. The assembler label keeps it apart from libc's
/// declaration, which differs between releases and between C and C++.
#define HOOK(result, name, parameters)                                                            \
  extern "C" __attribute__((visibility("default"))) result hook_##name parameters __asm__(#name); \
  extern "C" result hook_##name parameters

/// The function that the hook `name` hides.
#define NEXT(name)                                                         \
  ([] {                                                                    \
    static std::atomic<void*> next_function;                               \
    if (next_function == nullptr) next_function = dlsym(RTLD_NEXT, #name); \
    return reinterpret_cast<decltype(&hook_##name)>(next_function.load()); \
  }())
