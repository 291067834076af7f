#pragma once

#include <string>
#include <string_view>

#include <gpufacts/reading.hpp>

namespace gpufacts {

/// `name="value",` with the value escaped. Labels are joined by appending.
std::string metric_label(std::string_view name, std::string_view value);

/// Writes Prometheus's text format. A family without a series leaves no trace.
class Exposition {
 public:
  enum Kind { gauge, counter };

  void begin(std::string_view name, Kind kind, std::string_view help);
  /// A missing value has no series.
  void add(std::string_view labels, const Reading<double>& value);
  [[nodiscard]] std::string text() && { return std::move(text_); }

 private:
  std::string text_;
  std::string name_;
  std::string heading_;
};

}  // namespace gpufacts
