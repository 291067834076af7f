#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace gpufacts {

/// Counts the Xid lines in a row that differ only in their time and their PID, so that one of each kind is parsed.
class XidStorm {
 public:
  /// Lines are counted together only if the function says the same of their prefixes.
  explicit XidStorm(std::function<bool(std::string_view prefix)> is_too_old) : is_too_old_(std::move(is_too_old)) {}

  /// Gives false for any other line. The line must live until `finish`.
  bool add(std::string_view line);
  /// Passes on the lines that stand for each kind, in the order of the log, and starts afresh.
  void finish(const std::function<void(std::string_view line, std::size_t count)>& take);

 private:
  struct Kind {
    // One of these is the latest, whether the log runs forwards or backwards.
    std::string_view last;
    std::string_view with_highest_digits;
    std::size_t count = 0;
  };
  void read_prefix(std::string_view prefix);

  std::function<bool(std::string_view)> is_too_old_;
  std::unordered_map<std::string, Kind> kinds_;
  std::pair<const std::string, Kind>* last_kind_ = nullptr;
  std::string_view last_prefix_;
  bool is_last_too_old_ = false;
  /// The last prefix, with NULs for the digits of its times.
  std::string masked_prefix_;
  std::string key_;
};

}  // namespace gpufacts
