#pragma once

#include <map>

#include "model/kernel_log.hpp"
#include "model/run.hpp"
#include "model/snapshot.hpp"

namespace gpufacts {

/// Replaces all that names a machine, a board or a person. Across all that one Redactor is given, equal values stay
/// equal, and different ones different.
class Redactor {
 public:
  /// One that is off changes nothing.
  explicit Redactor(bool is_on) : is_on_(is_on) {}

  [[nodiscard]] bool is_on() const { return is_on_; }
  void hide_in(Snapshot& snapshot);
  /// Best before its findings are made: those that it has lose their details.
  void hide_in(Run& run);
  /// For a value of a personal field. An empty one stays empty.
  std::string replacement_for(const Field& field, const std::string& text);

 private:
  void hide_fields(Record& record);
  void hide_host(std::string& name);

  bool is_on_;
  std::map<const Field*, std::map<std::string, std::size_t>> numbers_;
};

/// Whether a Redactor made it up, so that two files may mean different GPUs by it.
bool is_redacted_uuid(std::string_view uuid);

void redact(Snapshot& snapshot);
void redact(KernelLog& log);

}  // namespace gpufacts
