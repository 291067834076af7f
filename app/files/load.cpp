#include "files/load.hpp"

#include "base/text.hpp"
#include "files/gzip.hpp"
#include "formats/saved_file.hpp"

namespace gpufacts {
namespace {

template <class Parse, class Options>
auto load_unpacked(const std::string& path, Parse parse, const Options& options) {
  return load_saved_file(path,
                         [&](ByteSource bytes) { return parse(TextStream(unpacked(std::move(bytes))), options); });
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

SavedMachine load_machine(const std::string& path, const FileOptions& options) {
  if (!is_database(path)) return load_unpacked(path, parse_machine, options);
  history::Reader reader(path);
  return {recalled_snapshot(reader, reader.recorded_second(options.at))};
}

std::variant<SavedMachine, Run> load_machine_or_run(const std::string& path, const FileOptions& options) {
  return is_database(path) ? load_machine(path, options) : load_unpacked(path, parse_machine_or_run, options);
}

std::optional<std::string> note_on_cuts(const SampleCounts& samples, const std::string& name) {
  if (samples.cut_off == 0) return std::nullopt;
  if (samples.whole == 0) return formatted("The text in {} is cut off, so some of its fields are missing.", name);
  return formatted("Skipped {} in {}.", counted(samples.cut_off, "incomplete sample"), name);
}

KernelLog load_kernel_log(const std::string& path, const LogTimes& times) {
  return load_unpacked(path, parse_kernel_log, times);
}

}  // namespace gpufacts
