// For LD_PRELOAD: a user database that never answers, as when LDAP is down.
#include <pwd.h>
#include <unistd.h>

int getpwuid_r(uid_t /*id*/, passwd* /*entry*/, char* /*buffer*/, size_t /*size*/, passwd** /*found*/) {
  while (true) pause();
}
