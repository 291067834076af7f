#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace gpufacts {

/// The threads of this process beside the calling one.
class OtherThreads {
 public:
  explicit OtherThreads(bool (*is_helper)(std::string_view name)) : is_helper_(is_helper) {}

  /// Whether there was an instant during the call at which each had a helper's name. False where that cannot be read.
  bool are_all_helpers();

 private:
  void list_helpers();
  [[nodiscard]] bool helpers_are_alive() const;

  bool (*is_helper_)(std::string_view name);
  std::vector<std::int64_t> helpers_;
  std::size_t count_when_listed_ = 0;
};

}  // namespace gpufacts
