#pragma once

#include <mutex>

namespace gpufacts {

/// A result that grows on one thread while another may give up waiting and take what is there.
template <class T>
class Shared {
 public:
  /// Gives what the function returns.
  template <class Change>
  auto update(Change change) {
    const std::lock_guard lock(mutex_);
    return change(value_);
  }
  [[nodiscard]] T copy() const {
    const std::lock_guard lock(mutex_);
    return value_;
  }

 private:
  mutable std::mutex mutex_;
  T value_{};
};

}  // namespace gpufacts
