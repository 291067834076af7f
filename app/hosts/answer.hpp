#pragma once

#include <string>

#include "formats/json.hpp"
#include "model/snapshot.hpp"

namespace gpufacts::hosts {

/// One document from a host. Like all that a host sends, it is outside text.
struct Answer {
  bool is_from_smi = false;
  std::string document{};
  /// nvidia-smi's exit status on a line of its own, and then its standard error.
  std::string smi_ending{};
  std::string process_table{};

  [[nodiscard]] std::size_t size() const { return document.size() + smi_ending.size() + process_table.size(); }
  /// For a question that only gpufacts can answer. Throws an Error where it did not.
  [[nodiscard]] Json json() const;
  /// Throws an Error that says what is wrong with it. Where nvidia-smi failed, a GPU's fault or a problem says so.
  [[nodiscard]] Snapshot snapshot() const;
};

/// What is wrong with the driver of a host that lists GPUs all the same, which their rows would not show.
std::optional<std::string> failure_beside_gpus(const Snapshot& machine);

}  // namespace gpufacts::hosts
