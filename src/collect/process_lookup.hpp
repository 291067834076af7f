#pragma once

#include <memory>
#include <span>

#include "base/shared.hpp"
#include "model/snapshot.hpp"

namespace gpufacts {

/// Adds what the host knows to the processes that the driver lists, and names the users of claims. It asks /proc and
/// the user database on a thread of its own, since either can be slow while the GPU is fine, and it remembers the
/// answers for a while.
class ProcessLookup {
 public:
  ProcessLookup();

  /// Waits only for processes that are new to it. What is late then is "timed out", and a late user is a number.
  void describe(std::span<Gpu> gpus, const FieldSet& wanted, double patience_seconds);

 private:
  struct Known;
  std::shared_ptr<Shared<Known>> known_;
};

}  // namespace gpufacts
