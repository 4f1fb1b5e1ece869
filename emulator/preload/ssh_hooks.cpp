// Lets the real sshd run for any caller. As root it would insist on switching users, and with the
// caller's own account it would depend on that account's shell, home folder and password lock.

#include <pwd.h>
#include <unistd.h>

#include <cstdio>

#include "emulator/preload/hook.hpp"
#include "emulator/preload/host.hpp"

namespace smcluster::preload {
namespace {

uid_t as_sshd_sees(uid_t user) {
  constexpr uid_t ordinary_user = 65533;
  return user == 0 && host().is_sshd ? ordinary_user : user;
}

passwd* job_account() {
  static passwd account;
  // sshd loads a login's variables from .ssh/environment in the home folder.
  char* home = host().is_sshd ? host().private_folder.data() : host().job->home.data();
  account = {const_cast<char*>("sagemaker"),
             const_cast<char*>("*"),
             getuid(),
             getgid(),
             const_cast<char*>(""),
             home,
             const_cast<char*>("/bin/sh")};
  return &account;
}

}  // namespace

HOOK(uid_t, getuid, ()) {
  return as_sshd_sees(NEXT(getuid)());
}
HOOK(uid_t, geteuid, ()) {
  return as_sshd_sees(NEXT(geteuid)());
}
HOOK(passwd*, getpwnam, (const char* name)) {
  return host().is_sshd ? job_account() : NEXT(getpwnam)(name);
}
HOOK(passwd*, getpwuid, (uid_t user)) {
  return host().is_sshd || host().is_ssh ? job_account() : NEXT(getpwuid)(user);
}
HOOK(void*, getspnam, (const char* name)) {
  return host().is_sshd ? nullptr : NEXT(getspnam)(name);
}

}  // namespace smcluster::preload
