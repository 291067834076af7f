#include "commands/run_outputs.hpp"

#include "analysis/findings.hpp"
#include "base/format.hpp"
#include "formats/run_json.hpp"
#include "formats/trace_json.hpp"
#include "model/redact.hpp"
#include "os/host.hpp"
#include "report/run_report.hpp"
#include "terminal/output.hpp"
#include "views/run.hpp"

namespace gpufacts {
namespace {

constexpr int widest_summary = 100;
constexpr Style style_of_a_file{.color = false, .unicode = true, .width = widest_summary};

void refuse_collision(const std::optional<OutputFile>& one, const std::optional<OutputFile>& other) {
  if (!one || !other || !one->collides_with(*other)) return;
  const std::string other_name = one->path() == other->path() ? "" : formatted(", which is also {}", other->path());
  refuse_arguments(formatted("two outputs would both go to {}{}", one->path(), other_name));
}

std::optional<OutputFile> output_file(const Arguments& arguments, const Option& option) {
  if (!arguments.has(option)) return std::nullopt;
  std::optional<OutputFile> file = result_file(with_host_and_pid(*arguments.text(option)));
  file->make_way_for_other_tasks();
  return file;
}

/// A closed pipe means that nobody wants it, but a full disk does not.
bool save_to_stream(Stream stream, std::string_view summary) try {
  write_all(handle_of(stream), summary, stream == standard_error ? "standard error" : "standard output");
  return true;
} catch (const Error& error) {
  save_after_failure("summary", summary, error.what());
  return false;
}

bool is_a_standard_stream(std::string_view path) {
  constexpr auto names = std::to_array<std::string_view>({"-", "/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2"});
  return std::ranges::count(names, path) > 0;
}

std::string text_of(const Run& run, Style style) {
  style.width = std::min(style.width, widest_summary);
  return style.render(run_view(run, style.width));
}

}  // namespace

std::string with_host_and_pid(std::string_view pattern) {
  std::string path;
  while (!pattern.empty()) {
    const std::string_view start = pattern.substr(0, 2);
    const bool is_code = start == "%h" || start == "%p" || start == "%%";
    if (start == "%h") {
      path += host_names().value_or(HostNames()).host;
    } else if (start == "%p") {
      path += std::to_string(own_pid());
    } else {
      path += start.front();
    }
    pattern.remove_prefix(is_code ? 2 : 1);
  }
  return path;
}

RunOutputs::RunOutputs(const Arguments& arguments, Stream stream)
    : stream_(stream),
      is_json_(arguments.has(option::json)),
      redacts_(arguments.has(option::redact)),
      summary_(output_file(arguments, option::summary_file)),
      trace_(output_file(arguments, option::trace_file)),
      report_(output_file(arguments, option::report)) {
  refuse_collision(summary_, trace_);
  refuse_collision(summary_, report_);
  refuse_collision(trace_, report_);
}

bool RunOutputs::save(Run run) const {
  Redactor(redacts_).hide_in(run);
  run.findings = findings_in(run);
  return write(run);
}

std::vector<Finding> RunOutputs::save_draft(Run run) const {
  Redactor(redacts_).hide_in(run);
  run.findings = findings_in(run);
  try {
    if (summary_ && summary_->is_a_file()) summary_->write(summary_of(run));
  } catch (const Error&) {
    // The result itself is saved elsewhere if this lasts.
  }
  return run.findings;
}

std::string RunOutputs::summary_of(const Run& run) const {
  return is_json_ ? json_text(to_json(run), Layout::compact_rows) + "\n"
                  : text_of(run, summary_ ? style_of_a_file : Style::of(stream_));
}

bool RunOutputs::write(const Run& run) const {
  const std::string summary = summary_of(run);
  const bool is_summary_saved = summary_ ? save_result(*summary_, summary) : save_to_stream(stream_, summary);
  if (is_json_ && summary_ && !is_a_standard_stream(summary_->path())) {
    write_to_standard_error(text_of(run, Style::of(standard_error)));
  }
  if (summary_ && !is_summary_saved) write_to_standard_error(summary);
  const bool is_trace_saved = trace_ && save_result(*trace_, trace_text(run));
  const bool is_report_saved = report_ && save_result(*report_, run_report(run));
  return is_summary_saved && (is_trace_saved || !trace_) && (is_report_saved || !report_);
}

}  // namespace gpufacts
