#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/written_time.hpp"
#include "model/snapshot.hpp"

namespace gpufacts::smi {

/// How it writes the local time, for strptime.
inline constexpr const char* time_pattern = "%a %b %d %H:%M:%S %Y";

/// A part of what `nvidia-smi -q` reports: an element of its XML, or a line of its text with the lines below it.
struct Element {
  std::string name;
  std::string_view text{};
  std::vector<Element> children{};

  /// The first of that name, or null.
  [[nodiscard]] const Element* child(std::string_view wanted) const;
};

/// Sets the GPU's state where its readings show that it is lost or unreadable.
void mark_a_fault(Gpu& gpu);
/// nvidia-smi does not name its time zone, so this time has no Z.
Reading<std::string> zoneless_text(const std::optional<WrittenTime>& time);
/// What the head of the report says.
System system_in(const Element& log);

/// Holds just what the report says. Throws a bad_input Error that names the cause.
Snapshot snapshot_from_log(const Element& log);

}  // namespace gpufacts::smi
