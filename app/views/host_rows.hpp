#pragma once

#include "model/snapshot.hpp"
#include "terminal/line.hpp"

// One row for each host, for more GPUs than a terminal has lines.
namespace gpufacts {

struct HostRow {
  /// The gravest first.
  enum class Trouble { fault, unread, warning, none };

  std::string host;
  /// Null for a host that shows no GPU.
  const Snapshot* machine = nullptr;
  Trouble trouble = Trouble::none;
  Line problem{};

  /// The snapshot must outlive the row.
  static HostRow of(const std::string& host, const Snapshot& machine, const std::optional<std::string>& error);
  [[nodiscard]] std::vector<const Gpu*> gpus() const;
};

/// Hosts with equal trouble keep their order.
void put_problems_first(std::vector<HostRow>& rows);
/// Headings, and a line for each row.
Page host_table(const std::vector<HostRow>& rows, int columns);

}  // namespace gpufacts
