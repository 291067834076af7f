#include "exercise.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "analysis/comparison.hpp"
#include "analysis/health/rules.hpp"
#include "analysis/merged_runs.hpp"
#include "base/text.hpp"
#include "formats/run_json.hpp"
#include "formats/smi_csv.hpp"
#include "formats/snapshot_file.hpp"
#include "formats/snapshot_json.hpp"
#include "model/redact.hpp"
#include "top/layout.hpp"
#include "views/bug_report.hpp"
#include "views/check.hpp"
#include "views/device_query.hpp"
#include "views/diff.hpp"
#include "views/fetch.hpp"
#include "views/hosts.hpp"
#include "views/info.hpp"
#include "views/run.hpp"
#include "views/run_diff.hpp"
#include "views/status.hpp"
#include "views/topo.hpp"

namespace gpufacts {
namespace {

void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

Page query_of_everything(const Snapshot& snapshot, smi::Subject subject) {
  smi::Query query{subject};
  for (const std::string_view name : smi::query_names(subject)) query.add_column(name);
  const std::vector<std::string> rows = query.rows(snapshot);
  return {rows.begin(), rows.end()};
}

Page difference_from_demo(const Snapshot& snapshot) {
  static const Snapshot demo = demo_snapshot();
  Comparison comparison({.counts_everything = true});
  comparison.add(demo);
  comparison.add(snapshot);
  const std::vector<std::string> names{"a", "b"};
  return diff_view(comparison.groups(), diff_notes(comparison.shortfalls(), names), names, 80);
}

Page round_trip(const Snapshot& snapshot) {
  const std::string text = json_text(to_json(snapshot));
  require(parse_snapshot(text) == snapshot, "a snapshot written and read again is the same");
  return {};
}

Page views_of_a_run(const Run& run) {
  const Run again = run_from_json(to_json(run));
  Page page = run_view(merged_runs({run, again}), 80);
  append(page, run_diff_view(compare_runs(run, again), "one", "other", 80));
  return page;
}

Page top_of_a_host(const Snapshot& snapshot, int columns) {
  top::Scene scene{{{.host = "a"}}};
  scene.machines.front().advance({snapshot}, 0);
  return top::layout(scene, {}, columns, 50).page;
}

// One use for each input, since all of them together would leave time for few inputs.
Page use(SavedMachine machine, std::size_t choice) {
  Snapshot& snapshot = machine.snapshot;
  switch (choice % 14) {
    case 0: return status_view(snapshot, 80);
    case 1: return info_view(snapshot, info_fields(true, true), 80);
    case 2: return fetch_view(snapshot, 40 + static_cast<int>(choice % 61));
    case 3: return topo_view(snapshot, 80);
    case 4: return device_query_view(snapshot, true);
    case 5: return check_view(health::judge({.snapshot = snapshot, .log = machine.log}), true, 80);
    case 6: return query_of_everything(snapshot, smi::Subject::gpus);
    case 7: return query_of_everything(snapshot, smi::Subject::compute_apps);
    case 8: return difference_from_demo(snapshot);
    case 9: redact(snapshot); return bug_report_view(snapshot, "");
    case 10: {
      const std::array hosts{hosts::HostSnapshot{.host = "a", .snapshot = snapshot}};
      Page page = hosts_view(hosts, HostLayout::row_for_each_gpu, 80);
      append(page, hosts_view(hosts, HostLayout::row_for_each_host, 200));
      return page;
    }
    case 11: return top_of_a_host(snapshot, 40 + static_cast<int>(choice % 161));
    default: return round_trip(snapshot);
  }
}

}  // namespace

TextStream in_small_parts(std::string_view bytes) {
  constexpr std::size_t part_bytes = 2048;
  const auto next = [bytes]() mutable {
    const std::string_view block = bytes.substr(0, part_bytes);
    bytes.remove_prefix(block.size());
    return block;
  };
  return TextStream(next, part_bytes);
}

void exercise(std::span<const std::uint8_t> bytes, SavedKind kind) {
  const std::string saved(bytes.begin(), bytes.end());
  const std::optional<WallTime> within_the_seeds = parse_utc_timestamp("2026-03-02T03:12:01.000Z");
  std::variant<SavedMachine, Run> read;
  try {
    if (SavedInput(TextStream(saved)).kind() != kind) return;
    read = parse_machine_or_run(in_small_parts(saved), {.at = bytes.size() % 3 == 0 ? within_the_seeds : std::nullopt});
  } catch (const Error& error) {
    return require(error.code() == ErrorCode::bad_input, "a bad file is bad input");
  }
  // The views take far longer than the readers, so few inputs go on to them.
  constexpr std::size_t inputs_for_a_view = 11;
  if (bytes.size() % inputs_for_a_view != 0) return;
  const auto* run = std::get_if<Run>(&read);
  for (const Line& line : run ? views_of_a_run(*run) : use(std::get<SavedMachine>(std::move(read)), bytes.size())) {
    const std::string text = line.text();
    const auto is_control = [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; };
    require(text == valid_utf8(text) && std::none_of(text.begin(), text.end(), is_control), "outside text stays text");
  }
}

}  // namespace gpufacts
