#pragma once

#include "analysis/comparison.hpp"
#include "commands/source.hpp"
#include "formats/json_object.hpp"

namespace gpufacts {

inline constexpr Option compare_all{"--all", "", "", "Also compare identifiers, and readings that change all the time"};

/// The machines of one `diff`, with their names. It redacts them together, so that different values stay different.
class ComparedMachines {
 public:
  /// The arguments must outlive it.
  explicit ComparedMachines(const Arguments& arguments);

  [[nodiscard]] std::size_t size() const { return names_.size(); }
  /// Whether any file had several moments to choose from.
  [[nodiscard]] bool has_a_log() const { return has_a_log_; }

  void add(std::string name, Snapshot snapshot);
  void add_file(const std::string& path, SavedMachine machine);
  /// Or what --from or --demo puts in its place.
  void add_this_machine();

  /// None where there are too few machines.
  [[nodiscard]] std::vector<Group> groups() const;
  [[nodiscard]] JsonObject json(const std::vector<Group>& groups) const;
  [[nodiscard]] Page view(const std::vector<Group>& groups) const;

 private:
  [[nodiscard]] std::vector<std::string> notes() const;

  const Arguments& arguments_;
  Selection selection_;
  Redactor redactor_;
  Comparison comparison_;
  std::vector<std::string> names_;
  std::vector<std::string> notes_on_cuts_;
  bool has_a_log_ = false;
};

}  // namespace gpufacts
