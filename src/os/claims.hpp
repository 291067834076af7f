#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <gpufacts/reading.hpp>

#include "os/file_handle.hpp"
#include "os/host.hpp"

namespace gpufacts {

struct Claimant {
  std::int64_t pid;
  UserId user_id;
};

/// One pick's claim on a GPU or an instance. That of a pick inside another is one level deeper.
struct Claim {
  Claimant claimant;
  int level;
  /// The range of the file that it locks, as "FIRST-LAST".
  std::string lock;
};

/// The one that holds the claims.
const char* file_of_claims();

/// Claims on GPUs, among all users of a machine. They are locks on ranges of a device file that everyone can open, so
/// there is no file to create or clean up, and the kernel drops them with the last process that has the descriptor.
class Claims {
 public:
  Claims();

  /// Who else has claimed the GPU or instance with this UUID; the reason is no_data where nobody has.
  Reading<Claimant> claimant_of(std::string_view uuid) const;
  /// All the claims that others have on it, the outermost first.
  [[nodiscard]] std::vector<Claim> claims_on(std::string_view uuid) const;
  /// False if someone else has it on that level. Throws an Error where no claim can be made at all.
  [[nodiscard]] bool try_to_claim(std::string_view uuid, int level) const;
  /// Also for the processes that have inherited them.
  void release_all() const;
  /// So that they last while a command does, even if this process is killed.
  void pass_to_commands() const;
  void keep_until_exit() { file_.release(); }
  [[nodiscard]] int descriptor() const { return file_.number(); }

  /// Between these two, other picks wait, so that two do not each take half of what one needs. They wait only briefly,
  /// since this one may have been stopped.
  void begin_turn() const;
  void end_turn() const;

 private:
  FileHandle file_;
  int open_error_ = 0;
};

}  // namespace gpufacts
