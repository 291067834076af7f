#include "commands/query.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "commands/source.hpp"
#include "formats/smi_csv.hpp"
#include "formats/snapshot_json.hpp"
#include "os/signals.hpp"
#include "terminal/output.hpp"
#include "track/snapshot_series.hpp"
#include "views/status.hpp"

namespace gpufacts {
namespace {

constexpr Option query_gpu{"--query-gpu", "", "FIELDS", "Print these fields of each GPU, as nvidia-smi does",
                           [] { return smi::query_names(smi::Subject::gpus); }};
constexpr Option query_apps{"--query-compute-apps", "", "FIELDS", "Print these fields of each compute process",
                            [] { return smi::query_names(smi::Subject::compute_apps); }};
constexpr Option csv_format{"--format", "", "STYLE", "csv, optionally with noheader and nounits, joined by commas", [] {
                              return std::vector<std::string_view>{"csv", "noheader", "nounits"};
                            }};
constexpr Option smi_list{"--list-gpus", "-L", "", "List each GPU and MIG instance with its UUID"};
constexpr Option loop{"--loop", "-l", "[SECONDS]", "Repeat until interrupted (default: 5)"};
constexpr Option loop_ms{"--loop-ms", "-lms", "MS", "Like --loop, in milliseconds"};
constexpr Option log_file = output_option("--filename", "-f", "Write to a file");

/// What to read, and how to print each reading.
struct Report {
  FieldSet fields;
  std::function<Page(const Snapshot&, bool is_first)> lines;
  bool is_for_scripts = true;
};

smi::Query parse_query(smi::Subject subject, const std::string& list) {
  smi::Query query{subject};
  for (const std::string_view name : split(list, ',')) {
    if (query.add_column(name)) continue;
    print(formatted("Field \"{}\" is not a valid field to query.\n\n", printable(name)));
    const std::string_view nearest =
        name.starts_with("reset_status.") ? "gpu_recovery_action" : nearest_word(name, smi::query_names(subject));
    refuse_arguments(
        formatted("no field is named \"{}\"; {}", name,
                  nearest.empty() ? "`gpufacts fields` lists them" : formatted("did you mean \"{}\"?", nearest)));
  }
  return query;
}

Report csv_report(const Arguments& arguments) {
  const bool of_gpus = arguments.has(query_gpu);
  smi::Query query = parse_query(of_gpus ? smi::Subject::gpus : smi::Subject::compute_apps,
                                 *arguments.text(of_gpus ? query_gpu : query_apps));
  bool with_header = true;
  const std::string style = arguments.text(csv_format).value_or("csv");
  for (const std::string_view word : split(style, ',')) {
    with_header &= word != "noheader";
    query.with_units &= word != "nounits";
    if (word != "csv" && word != "noheader" && word != "nounits") {
      refuse_arguments(formatted("--format takes csv, noheader and nounits, not \"{}\"", word));
    }
  }
  return {query.fields(), [=](const Snapshot& snapshot, bool is_first) {
            Page page;
            if (with_header && is_first) page.emplace_back(query.header());
            for (const std::string& row : query.rows(snapshot)) page.emplace_back(row);
            return page;
          }};
}

Report report_for(const Arguments& arguments) {
  arguments.forbid_together(query_gpu, query_apps);
  arguments.forbid_together(query_gpu, smi_list);
  arguments.forbid_together(query_apps, smi_list);
  if (arguments.has(query_gpu) || arguments.has(query_apps)) return csv_report(arguments);
  if (arguments.has(csv_format)) refuse_arguments("--format needs --query-gpu or --query-compute-apps");
  if (arguments.has(smi_list)) {
    return {smi::list_fields(), [](const Snapshot& snapshot, bool) {
              const std::vector<std::string> lines = smi::list_gpus(snapshot);
              return Page(lines.begin(), lines.end());
            }};
  }
  const auto status = [&arguments](const Snapshot& snapshot, bool is_first) {
    Page page(is_first ? 0 : 1);
    if (reads_a_recording(arguments)) page.emplace_back(recording_label(arguments, snapshot));
    append(page, status_view(snapshot, Style::of(standard_output).width));
    return page;
  };
  return {status_fields(), status, false};
}

// Scripts for nvidia-smi look for its words.
template <class Read>
auto saying_if_none_is_found(const Arguments& arguments, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::no_such_gpu && !arguments.has(option::json)) print("No devices were found\n");
    throw;
  }
}

std::string text_of(Snapshot snapshot, const Arguments& arguments, const Report& report, bool is_first) {
  if (arguments.has(option::json)) {
    snapshot.keep_only(report.fields);
    return json_text(to_json(snapshot),
                     arguments.has(loop) || arguments.has(loop_ms) ? Layout::one_line : Layout::indented) +
           "\n";
  }
  if (snapshot.gpus.empty() && failure_of(snapshot) && report.is_for_scripts) return "";
  if (!report.is_for_scripts && !arguments.has(log_file))
    return Style::of(standard_output).render(report.lines(snapshot, is_first));
  std::string text;
  for (const Line& line : report.lines(snapshot, is_first)) text += line.text() + "\n";
  return text;
}

std::optional<double> loop_seconds(const Arguments& arguments) {
  arguments.forbid_together(loop, loop_ms);
  if (arguments.has(loop)) return arguments.number(loop, 0.001, 1e6).value_or(5);
  if (arguments.has(loop_ms)) return *arguments.number(loop_ms, 1, 1e9) / 1e3;
  return std::nullopt;
}

Snapshot read_once(const Arguments& arguments, const Report& report) {
  Snapshot snapshot = saying_if_none_is_found(arguments, [&] { return read_machine(arguments, report.fields); });
  if (report.is_for_scripts || arguments.has(option::json)) tell_if_recorded(arguments, snapshot);
  return snapshot;
}

// A log grows line by line, so that whatever stops the loop, the samples so far are in it.
int repeat(const Arguments& arguments, const Report& report, const std::function<Snapshot()>& next, OutputFile& log,
           double period) {
  const double start = steady_seconds();
  int status = 0;
  catch_stop_signals();
  for (bool is_first = true;; is_first = false) {
    const Snapshot snapshot = next();
    if (stop_signal() != 0) return status;
    const bool has_reader = log.append(text_of(snapshot, arguments, report, is_first));
    if (is_first || (status == 0 && failure_of(snapshot))) status = report_faults(snapshot);
    // Whole periods from the start: no drift, and no burst after a slow reading.
    const double next_time = start + (std::floor((steady_seconds() - start) / period) + 1) * period;
    if (!has_reader || (snapshot.gpus.empty() && status != 0) || !sleep_until(deadline_at(next_time))) return status;
  }
}

int run_loop(const Arguments& arguments, Report report, OutputFile& log, double period) {
  if (arguments.has(option::json)) report.fields.add<Scope::system>({"timestamp"});
  refuse_at_without_a_file(arguments);
  if (reads_a_recording(arguments)) {
    const Snapshot recorded = read_once(arguments, report);
    return repeat(
        arguments, report, [&] { return recorded; }, log, period);
  }
  auto series = saying_if_none_is_found(
      arguments, [&] { return track::SnapshotSeries(request_for(arguments, report.fields), period); });
  Redactor redactor = redactor_for(arguments);
  const auto next = [&] {
    Snapshot snapshot = series.next([] { return stop_signal() == 0; });
    redactor.hide_in(snapshot);
    return snapshot;
  };
  return repeat(arguments, report, next, log, period);
}

}  // namespace

std::vector<Option> query_options() { return {query_gpu, query_apps, csv_format, smi_list, loop, loop_ms, log_file}; }

bool asks_as_smi_would(const Arguments& arguments) {
  const std::vector<Option> options = query_options();
  return std::any_of(options.begin(), options.end(), [&](const Option& option) { return arguments.has(option); });
}

int run_query(const Arguments& arguments) {
  const Report report = report_for(arguments);
  const std::optional<double> seconds = loop_seconds(arguments);
  OutputFile file(arguments.text(log_file).value_or("-"));
  if (seconds) return run_loop(arguments, report, file, *seconds);
  const Snapshot snapshot = read_once(arguments, report);
  file.write(text_of(snapshot, arguments, report, true));
  return report_faults(snapshot);
}

}  // namespace gpufacts
