#pragma once

#include "arguments/command.hpp"
#include "model/run.hpp"
#include "os/output_file.hpp"
#include "os/streams.hpp"

namespace gpufacts {

namespace option {
inline constexpr Option summary_file =
    output_option("--output", "-o", "Write the summary here; in any output's name, %h is the host and %p the PID");
inline constexpr Option trace_file = output_option("--trace", "", "Also write a trace that Perfetto opens");
}  // namespace option

/// Fills in %h and %p, so that each rank of a job can have files of its own.
std::string with_host_and_pid(std::string_view pattern);

/// Where a run's summary, trace and report go.
class RunOutputs {
 public:
  /// Throws for a path that is known to fail, and for two that mean one file.
  /// Without -o, the summary goes to the stream.
  explicit RunOutputs(const Arguments& arguments, Stream stream = standard_error);

  /// Makes its findings first. An output that fails costs no other, and is saved elsewhere. Gives whether each is where
  /// it was meant to be.
  [[nodiscard]] bool save(Run run) const;
  /// Saves only the summary, and only to a file, where the result later replaces it. Gives its findings.
  [[nodiscard]] std::vector<Finding> save_draft(Run run) const;
  /// As `save`, for a run that has its findings, and is already redacted.
  [[nodiscard]] bool write(const Run& run) const;

 private:
  [[nodiscard]] std::string summary_of(const Run& run) const;

  Stream stream_;
  bool is_json_;
  bool redacts_;
  std::optional<OutputFile> summary_;
  std::optional<OutputFile> trace_;
  std::optional<OutputFile> report_;
};

}  // namespace gpufacts
