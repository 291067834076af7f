#pragma once

#include "os/claims.hpp"

namespace gpufacts {

/// A process that makes claims end with a command even if this process is killed. Descriptors alone cannot: a command
/// may close its own, and some of its children inherit one while others do not.
class ClaimKeeper {
 public:
  /// It forks, so it must come before any thread. Throws an Error.
  explicit ClaimKeeper(const Claims& claims);
  ClaimKeeper(const ClaimKeeper&) = delete;
  ClaimKeeper& operator=(const ClaimKeeper&) = delete;
  /// Ends that process.
  ~ClaimKeeper();

  /// For the process that is about to become the command. It is safe between fork and exec.
  void follow_calling_process() const;

 private:
  FileHandle socket_;
  int pid_ = 0;
};

}  // namespace gpufacts
