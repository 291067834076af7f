#include "files/load.hpp"

#include "base/text.hpp"
#include "files/gzip.hpp"
#include "formats/kernel_log_file.hpp"
#include "formats/saved_file.hpp"

namespace gpufacts {
namespace {

template <class Parse, class... More>
auto load_unpacked(const std::string& path, Parse parse, More... more) {
  return load_saved_file(path, [&](std::string bytes) {
    std::string text = unpacked(std::move(bytes), largest_file);
    refuse_what_cannot_be_text(text);
    return parse(std::move(text), more...);
  });
}

}  // namespace

Snapshot recalled_snapshot(history::Reader& reader, history::Second time) {
  history::Recalled recalled = reader.at(time);
  if (recalled.is_minute) {
    recalled.snapshot.recording =
        formatted("the means of the minute from {}",
                  utc_seconds(history::wall_time_at(history::round_down(time, history::minute))));
  }
  return std::move(recalled.snapshot);
}

SavedMachine load_machine(const std::string& path, std::optional<WallTime> at) {
  if (!is_database(path)) return load_unpacked(path, parse_machine, at);
  history::Reader reader(path);
  return {recalled_snapshot(reader, reader.recorded_second(at))};
}

std::variant<SavedMachine, Run> load_machine_or_run(const std::string& path, std::optional<WallTime> at,
                                                    Timelines timelines) {
  return is_database(path) ? load_machine(path, at) : load_unpacked(path, parse_machine_or_run, at, timelines);
}

std::optional<std::string> note_on_cuts(const SampleCounts& samples, const std::string& name) {
  if (samples.cut_off == 0) return std::nullopt;
  if (samples.whole == 0) return formatted("The text in {} is cut off, so some of its fields are missing.", name);
  return formatted("Skipped {} in {}.", counted(samples.cut_off, "incomplete sample"), name);
}

KernelLog load_kernel_log(const std::string& path) { return load_unpacked(path, parse_kernel_log, wall_time()); }

}  // namespace gpufacts
