#pragma once

#include <functional>

#include "arguments/command.hpp"
#include "collect/request.hpp"
#include "history/reader.hpp"
#include "terminal/style.hpp"

// What the commands that show a machine share: where it comes from, and how they end.
namespace gpufacts {

/// A command's own options, then those that choose and present a machine.
std::vector<Option> with_source_options(std::vector<Option> own);

Request request_for(const Arguments& arguments, const FieldSet& fields);
/// For commands that go on to sample: which GPUs there are, without CUDA, and without waiting long for a hung one.
Request live_request(const Arguments& arguments, FieldSet fields);
[[nodiscard]] bool reads_a_recording(const Arguments& arguments);
void refuse_at_without_a_history(const Arguments& arguments);
Snapshot recalled_snapshot(history::Reader& reader, history::Second time);
/// A saved snapshot, or a history at that time; by default at its last.
Snapshot load_machine(const std::string& path, std::optional<WallTime> at);
/// This machine, a file or the built-in recording, narrowed to the chosen GPUs.
Snapshot read_machine(const Arguments& arguments, const FieldSet& fields);

std::string local_time_of(const Snapshot& snapshot);
/// Says that the data is not live, or is empty where it is.
std::string recording_label(const Arguments& arguments, const Snapshot& snapshot);
/// For outputs whose format has no room for the label.
void tell_if_recorded(const Arguments& arguments, const Snapshot& snapshot);

/// Tells what is wrong with the driver or a GPU, and gives the exit code.
int report_faults(const Snapshot& snapshot);

using View = std::function<Page(const Snapshot&, int columns)>;
/// Reads the fields, prints them as JSON or through the view, and gives the exit code.
int show_machine(const Arguments& arguments, const FieldSet& fields, const View& view,
                 const std::optional<Palette>& palette = {});

}  // namespace gpufacts
