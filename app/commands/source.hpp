#pragma once

#include <functional>

#include "arguments/request.hpp"
#include "commands/remote_source.hpp"
#include "files/load.hpp"
#include "model/redact.hpp"
#include "terminal/style.hpp"

// What the commands that show a machine share: where it comes from, and how they end.
namespace gpufacts {

/// A command's own options, then those that choose and present a machine.
std::vector<Option> with_source_options(std::vector<Option> own);

/// For commands that go on to sample: which GPUs there are, without CUDA, and without waiting long for a hung one.
Request live_request(const Arguments& arguments, FieldSet fields);
[[nodiscard]] bool reads_a_recording(const Arguments& arguments);
/// On where --redact was given.
Redactor redactor_for(const Arguments& arguments);
/// Among the operands and these options.
void refuse_standard_input_twice(const Arguments& arguments, std::initializer_list<Option> files);
void refuse_at_without_a_file(const Arguments& arguments);
/// A file of --from, at the time of --at. It tells which sample of a log that is, and if any were cut off.
SavedMachine machine_from(const std::string& path, const Arguments& arguments, FileOptions options = {});
/// This machine, a file or the built-in recording, narrowed to the chosen GPUs.
Snapshot read_machine(const Arguments& arguments, const FieldSet& fields);

std::string local_time_of(const Snapshot& snapshot);
/// Says that the data is not live, or is empty where it is.
std::string recording_label(const Arguments& arguments, const Snapshot& snapshot);
/// For outputs whose format has no room for the label.
void tell_if_recorded(const Arguments& arguments, const Snapshot& snapshot);

/// Tells what is wrong with the driver or a GPU, and gives the exit code.
int report_faults(const Snapshot& snapshot);
/// The same for a snapshot that is still to be redacted.
int report_faults(Snapshot snapshot, const Arguments& arguments);

using View = std::function<Page(const Snapshot&, int columns)>;
/// Reads the fields, prints them as JSON or through the view, and gives the exit code.
int show_machine(const Arguments& arguments, const FieldSet& fields, const View& view,
                 const std::optional<Palette>& palette = {});

}  // namespace gpufacts
