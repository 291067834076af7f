#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "formats/snapshot_json.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

constexpr Option snapshot_file =
    output_option("--output", "-o", "Write to this file; a failure never leaves it half-written");

int run_snapshot(const Arguments& arguments) {
  const OutputFile file(arguments.text(snapshot_file).value_or("-"));
  const Snapshot snapshot = read_machine(arguments, FieldSet::all_but(live));
  if (snapshot.recording.empty()) tell_if_recorded(arguments, snapshot);
  file.write(json_text(to_json(snapshot)) + "\n");
  return report_faults(snapshot);
}

}  // namespace

Command snapshot_command() {
  return {"snapshot", "Save every field as JSON, to keep, compare or send", with_source_options({snapshot_file}),
          run_snapshot};
}

}  // namespace gpufacts
