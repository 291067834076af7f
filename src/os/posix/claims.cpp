#include "os/claims.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "base/format.hpp"
#include "base/time.hpp"
#include "os/files.hpp"

// Different releases must agree on all of this. A UUID has two ranges, at a place that follows from its hash. The
// length of the lock on the first is the claimant's PID, and that on the second its user id plus one. A claim on
// a deeper level has the ranges of the name "UUID/LEVEL".
namespace gpufacts {
namespace {

constexpr off_t range_size = off_t{1} << 33;
constexpr std::uint32_t places = (1U << 29U) - 1;
constexpr off_t turn_byte = 0;
constexpr double longest_turn_seconds = 2;
constexpr int most_levels = 16;

// FNV-1a, since std::hash may change.
off_t first_range_of(std::string_view uuid, int level) {
  const std::string name = level == 0 ? std::string(uuid) : formatted("{}/{}", uuid, level);
  std::uint32_t hash = 2166136261U;
  for (const char letter : name) hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
  return (off_t{hash % places} + 1) * 2 * range_size;
}

struct flock range_at(off_t start, off_t length, short type) {
  struct flock range {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = start;
  range.l_len = length;
  return range;
}

bool set_lock(const FileHandle& file, struct flock range) { return fcntl(file.number(), F_OFD_SETLK, &range) == 0; }

Reading<std::int64_t> length_of_lock_at(const FileHandle& file, off_t start) {
  struct flock range = range_at(start, 1, F_WRLCK);
  if (fcntl(file.number(), F_OFD_GETLK, &range) != 0) return Missing{Reason::not_supported, error_text(errno)};
  if (range.l_type == F_UNLCK) return Missing{Reason::no_data, "no pick holds it"};
  return std::int64_t{range.l_len};
}

std::string lock_name(off_t start, off_t length) { return formatted("{}-{}", start, start + length - 1); }

Reading<Claimant> claimant_at(const FileHandle& file, off_t first) {
  return length_of_lock_at(file, first).map([&](std::int64_t pid) {
    return length_of_lock_at(file, first + range_size).map([&](std::int64_t user) {
      return Claimant{pid, {std::to_string(user - 1)}};
    });
  });
}

}  // namespace

// The driver's own node also reaches containers that have it mounted. WSL2 and older Jetsons lack it.
const char* file_of_claims() { return access("/dev/nvidiactl", F_OK) == 0 ? "/dev/nvidiactl" : "/dev/full"; }

Claims::Claims() : file_(open(file_of_claims(), O_RDWR | O_CLOEXEC)), open_error_(file_.is_open() ? 0 : errno) {}

// An inner pick may outlive those around it, so any level may be empty.
Reading<Claimant> Claims::claimant_of(std::string_view uuid) const {
  if (!file_.is_open()) return Missing{Reason::no_permission, error_text(open_error_)};
  for (int level = 0;; ++level) {
    Reading<Claimant> claimant = claimant_at(file_, first_range_of(uuid, level));
    if (!claimant.is(Reason::no_data) || level + 1 == most_levels) return claimant;
  }
}

std::vector<Claim> Claims::claims_on(std::string_view uuid) const {
  std::vector<Claim> claims;
  for (int level = 0; level < most_levels; ++level) {
    const off_t first = first_range_of(uuid, level);
    if (const Reading<Claimant> claimant = claimant_at(file_, first))
      claims.push_back({*claimant, level, lock_name(first, claimant->pid)});
  }
  return claims;
}

bool Claims::try_to_claim(std::string_view uuid, int level) const {
  if (level >= most_levels)
    throw Error(ErrorCode::failed, formatted("at most {} picks can be inside each other", most_levels));
  const off_t first = first_range_of(uuid, level);
  if (set_lock(file_, range_at(first, getpid(), F_WRLCK)))
    return set_lock(file_, range_at(first + range_size, off_t{getuid()} + 1, F_WRLCK));
  if (errno == EAGAIN || errno == EACCES) return false;
  const std::string cause = error_text(file_.is_open() ? errno : open_error_);
  throw Error(ErrorCode::failed, std::string("cannot claim a GPU by locking ") + file_of_claims() + ": " + cause);
}

void Claims::release_all() const {
  constexpr off_t to_the_end = 0;
  set_lock(file_, range_at(2 * range_size, to_the_end, F_UNLCK));
}

void Claims::pass_to_commands() const {
  // A copy stays open on exec. Its number is above those that scripts redirect.
  constexpr int lowest_number = 100;
  fcntl(file_.number(), F_DUPFD, lowest_number);
}

void Claims::begin_turn() const {
  const double end = steady_seconds() + longest_turn_seconds;
  while (!set_lock(file_, range_at(turn_byte, 1, F_WRLCK)) && errno == EAGAIN && steady_seconds() < end)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void Claims::end_turn() const { set_lock(file_, range_at(turn_byte, 1, F_UNLCK)); }

}  // namespace gpufacts
