#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace gpufacts {

/// Puts together the driver's lines that a mail or a terminal has wrapped, and passes every line on.
class LogUnwrapper {
 public:
  explicit LogUnwrapper(std::function<void(std::string_view)> take) : take_(std::move(take)) {}

  void add(std::string_view line);
  /// Passes on the line that waits for its rest.
  void finish();

 private:
  std::function<void(std::string_view)> take_;
  std::string waiting_;
};

}  // namespace gpufacts
