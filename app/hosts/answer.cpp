#include "hosts/answer.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/ps_table.hpp"
#include "formats/smi_failures.hpp"
#include "formats/snapshot_file.hpp"
#include "hosts/ssh_errors.hpp"

namespace gpufacts::hosts {
namespace {

constexpr std::int64_t status_for_a_corrupt_inforom = 14;
constexpr std::int64_t status_for_a_lost_gpu = 15;
constexpr std::int64_t status_of_timeout = 124;

struct SmiEnding {
  std::int64_t status;
  std::string_view errors;

  [[nodiscard]] std::string text() const {
    if (status == status_of_timeout) return "nvidia-smi did not end in time";
    return formatted("nvidia-smi exited with {}{}{}{}", status,
                     status == status_for_a_lost_gpu ? ", which means that a GPU is lost" : "",
                     errors.empty() ? "" : ": ", first_line_of(errors));
  }
};

SmiEnding smi_ending_in(std::string_view text) {
  const std::size_t end_of_status = std::min(text.find('\n'), text.size());
  const std::optional<std::int64_t> status = parse_integer(text.substr(0, end_of_status));
  if (!status) throw Error(ErrorCode::failed, "its answer lacks nvidia-smi's exit status");
  return {*status, trim(text.substr(end_of_status))};
}

bool shows_the_cause(const Snapshot& machine, std::int64_t status) {
  const auto has_a_corrupt_inforom = [](const Gpu& gpu) {
    return gpu.text("inforom.checksum_validation") == std::string("invalid");
  };
  return failure_of(machine) ||
         (status == status_for_a_corrupt_inforom && std::ranges::any_of(machine.gpus, has_a_corrupt_inforom));
}

Snapshot parsed_answer(std::string text) try { return parse_snapshot(std::move(text)); } catch (const Error& error) {
  throw Error(ErrorCode::failed, formatted("its answer cannot be read: {}", error.what()));
}

}  // namespace

Json Answer::json() const {
  if (is_from_smi) throw Error(ErrorCode::failed, "it has no gpufacts");
  return parse_json(document);
}

Snapshot Answer::snapshot() const {
  if (!is_from_smi) return parsed_answer(document);
  SmiEnding ending = smi_ending_in(smi_ending);
  const std::string output = formatted("{}\n{}\n", document, ending.errors);
  Snapshot machine;
  if (contains(document, "<") || smi::has_a_failure(output)) {
    machine = parsed_answer(output);
  } else if (ending.status == 0) {
    throw Error(ErrorCode::failed, trim(document).empty() ? ending.text() : first_line_of(document));
  } else {
    mark_what_is_absent(machine);
    if (ending.errors.empty()) ending.errors = trim(document);
  }
  add_from_ps(machine, process_table);
  if (ending.status != 0 && !shows_the_cause(machine, ending.status)) {
    machine.problems.push_back(Problem::of(ProblemKind::nvml_failed, ending.text(),
                                           "Run nvidia-smi on that host, and look for NVRM lines in `sudo dmesg`."));
  }
  return machine;
}

std::optional<std::string> failure_beside_gpus(const Snapshot& machine) {
  for (const Problem& problem : machine.problems) {
    if (!machine.gpus.empty() && problem.error_code(true)) return problem.message;
  }
  return std::nullopt;
}

}  // namespace gpufacts::hosts
