// The caller's account, as programs in a host see it. As root, sshd would insist on switching
// users, and with the caller's own account it would depend on that account's shell, home folder and
// password lock. And a container may run under an id that has no account at all.

#include <pwd.h>
#include <unistd.h>

#include <cstdio>

#include "emulator/guest/preload/hook.hpp"
#include "emulator/guest/preload/host.hpp"

namespace smcluster::preload {
namespace {

uid_t as_sshd_sees(uid_t user) {
  constexpr uid_t ordinary_user = 65533;
  return user == 0 && host().is_sshd ? ordinary_user : user;
}

passwd job_account() {
  const char* home = "/";
  if (host().job != nullptr) home = host().home.data();
  // sshd loads a login's variables from .ssh/environment in the home folder.
  if (host().is_sshd) home = host().private_folder.data();
  return {.pw_name = const_cast<char*>("sagemaker"),
          .pw_passwd = const_cast<char*>("*"),
          .pw_uid = getuid(),
          .pw_gid = getgid(),
          .pw_gecos = const_cast<char*>(""),
          .pw_dir = const_cast<char*>(home),
          .pw_shell = const_cast<char*>("/bin/sh")};
}

passwd* static_job_account() {
  static passwd account;
  account = job_account();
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
  return host().is_sshd ? static_job_account() : NEXT(getpwnam)(name);
}
HOOK(passwd*, getpwuid, (uid_t user)) {
  if (host().is_sshd || host().is_ssh) return static_job_account();
  passwd* known = NEXT(getpwuid)(user);
  return known == nullptr && user == getuid() ? static_job_account() : known;
}

HOOK(int, getpwuid_r, (uid_t user, passwd* account, char* buffer, size_t size, passwd** result)) {
  const int error = NEXT(getpwuid_r)(user, account, buffer, size, result);
  if (*result != nullptr || error == ERANGE || user != getuid()) return error;
  *account = job_account();
  *result = account;
  return 0;
}
HOOK(void*, getspnam, (const char* name)) {
  return host().is_sshd ? nullptr : NEXT(getspnam)(name);
}

}  // namespace smcluster::preload
