#include "os/permissions.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <optional>
#include <vector>

#include "os/files.hpp"

namespace gpufacts {
namespace {

constexpr unsigned bits_in_a_class = 3;
constexpr auto same_owner = static_cast<uid_t>(-1);
constexpr const char* access_list = "system.posix_acl_access";

struct Permissions {
  mode_t mode;
  gid_t group;
  /// With an access control list, the group's bits stand for whomever the list names.
  bool has_list;
};

std::optional<Permissions> permissions_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return Permissions{status.st_mode & ACCESSPERMS, status.st_gid, getxattr(path.c_str(), access_list, nullptr, 0) > 0};
}

std::optional<Permissions> permissions_of(int file) {
  struct stat status {};
  if (fstat(file, &status) != 0) return std::nullopt;
  return Permissions{status.st_mode & ACCESSPERMS, status.st_gid, fgetxattr(file, access_list, nullptr, 0) > 0};
}

mode_t mode_by_the_umask() {
  // Meanwhile, another thread's new file can only become more private.
  const mode_t mask = umask(S_IRWXG | S_IRWXO);
  umask(mask);
  return DEFFILEMODE & ~mask;
}

/// The widest mode with which the copy lets in nobody but its owner whom the original keeps out.
mode_t widest_mode(const Permissions& copy, const Permissions& original) {
  if (copy.group == original.group && !copy.has_list && !original.has_list) return original.mode | S_IRWXU;
  const mode_t for_everyone = original.has_list ? 0 : original.mode & (original.mode >> bits_in_a_class) & S_IRWXO;
  return S_IRWXU | for_everyone << bits_in_a_class | for_everyone;
}

std::vector<Permissions>& private_inputs() {
  static auto* const inputs = new std::vector<Permissions>();
  return *inputs;
}

mode_t usual_mode = DEFFILEMODE;

/// Without a mode, the file's own is narrowed.
bool set_mode_within_limit(int output, std::optional<mode_t> wanted) {
  const std::optional<Permissions> now = permissions_of(output);
  if (!now) return false;
  mode_t mode = wanted.value_or(now->mode);
  for (const Permissions& input : private_inputs()) mode &= widest_mode(*now, input);
  return mode == now->mode || fchmod(output, mode) == 0;
}

// Whoever cannot enter a folder can read nothing below it.
void add_limits_of_folders_above(std::string path) {
  while (!path.empty() && path.find('/') != std::string::npos) {
    path.erase(path.rfind('/'));
    std::optional<Permissions> folder = permissions_of(path + "/");
    if (!folder) continue;
    const mode_t entry = folder->mode;
    folder->mode = S_IRWXU;
    if ((entry & S_IXGRP) != 0) folder->mode |= S_IRWXG;
    if ((entry & S_IXOTH) != 0) folder->mode |= S_IRWXO;
    if (folder->mode != ACCESSPERMS) private_inputs().push_back(*folder);
  }
}

}  // namespace

void keep_outputs_as_private_as(const std::string& path) {
  const std::optional<Permissions> input = permissions_of(path);
  if (!input) return;
  private_inputs().push_back(*input);
  add_limits_of_folders_above(resolved_path(path));
  usual_mode = mode_by_the_umask();
}

void keep_outputs_private() {
  private_inputs().push_back({.mode = S_IRWXU, .group = 0, .has_list = false});
  usual_mode = mode_by_the_umask();
}

Audience audience_of_a_new_output() { return private_inputs().empty() ? Audience::usual : Audience::owner_only; }

void give_usual_permissions(const FileHandle& new_output) {
  if (!private_inputs().empty()) set_mode_within_limit(new_output.number(), usual_mode);
}

bool take_permissions_of(const std::string& path, const FileHandle& output) {
  const std::optional<Permissions> original = permissions_of(path);
  return original && set_mode_within_limit(output.number(), original->mode);
}

bool imitate(const std::string& path, const FileHandle& draft) {
  struct stat existing {};
  return stat(path.c_str(), &existing) == 0 && existing.st_nlink == 1 &&
         fchown(draft.number(), existing.st_uid, existing.st_gid) == 0 && take_permissions_of(path, draft);
}

bool narrow_permissions(const FileHandle& output) {
  struct stat status {};
  if (private_inputs().empty() || fstat(output.number(), &status) != 0 || !S_ISREG(status.st_mode)) return true;
  return set_mode_within_limit(output.number(), std::nullopt);
}

void copy_permissions(const std::string& from, const std::string& to) {
  const std::optional<Permissions> original = permissions_of(from);
  std::optional<Permissions> copy = permissions_of(to);
  if (!original || !copy) return;
  if (copy->group != original->group && chown(to.c_str(), same_owner, original->group) == 0)
    copy->group = original->group;
  const mode_t mode = original->mode & widest_mode(*copy, *original);
  if (mode != copy->mode) chmod(to.c_str(), mode);
}

// SQLite gives it the database's mode.
void prepare_side_file(const std::string& /*path*/) {}

void inherit_permissions(const FileHandle& from, const FileHandle& to) {
  struct stat status {};
  const std::optional<Permissions> original = permissions_of(from.number());
  if (!original || fstat(from.number(), &status) != 0) return;
  // Only root can give a file away.
  [[maybe_unused]] const bool has_group =
      fchown(to.number(), status.st_uid, status.st_gid) == 0 || fchown(to.number(), same_owner, status.st_gid) == 0;
  if (const auto heir = permissions_of(to.number()))
    fchmod(to.number(), original->mode & widest_mode(*heir, *original));
}

void make_private_unless_shared(const FileHandle& file) {
  const std::optional<Permissions> now = permissions_of(file.number());
  const bool is_shared = now && (now->mode & S_IRWXG) != 0 && (now->mode & S_IRWXO) == 0;
  if (!is_shared || now->mode == mode_by_the_umask()) fchmod(file.number(), S_IRUSR | S_IWUSR);
}

}  // namespace gpufacts
