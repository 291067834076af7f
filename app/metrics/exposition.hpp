#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <gpufacts/reading.hpp>

namespace gpufacts {

/// `name="value",` with the value escaped. Labels are joined by appending.
std::string metric_label(std::string_view name, std::string_view value);

/// Writes Prometheus's text format. A family without a series leaves no trace.
class Exposition {
 public:
  enum Kind { gauge, counter };

  /// These labels go on every series of gpufacts' own. dcgm-exporter's series keep exactly its labels.
  explicit Exposition(std::string own_labels) : own_labels_(std::move(own_labels)) {}

  void begin(std::string_view name, Kind kind, std::string_view help);
  /// A missing value has no series.
  void add(std::string_view labels, const Reading<double>& value);
  [[nodiscard]] std::string text() && { return std::move(text_); }

 private:
  std::string own_labels_;
  std::string text_;
  std::string name_;
  std::string heading_;
};

}  // namespace gpufacts
