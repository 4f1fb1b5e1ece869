#include "emulator/guest/preload/hook.hpp"

#include <cerrno>

namespace smcluster::preload {

// The linker marks the ends of the section.
extern HiddenFunction first_hidden __asm__("__start_hidden_functions");
extern HiddenFunction end_of_hidden __asm__("__stop_hidden_functions");

namespace {

bool all_looked_up;

[[gnu::constructor(101)]] void look_all_up() {
  const int callers_errno = errno;
  for (HiddenFunction* each = &first_hidden; each < &end_of_hidden; ++each) each->get();
  dlerror();  // An older libc lacks some, which is not the program's error.
  all_looked_up = true;
  errno = callers_errno;
}

}  // namespace

void* HiddenFunction::get() {
  if (!all_looked_up && address == nullptr) address = dlsym(RTLD_NEXT, name);
  return address;
}

}  // namespace smcluster::preload
