#include "commands/run_outputs.hpp"

#include "analysis/findings.hpp"
#include "base/format.hpp"
#include "formats/run_json.hpp"
#include "formats/trace_json.hpp"
#include "model/redact.hpp"
#include "report/run_report.hpp"
#include "terminal/output.hpp"
#include "views/run.hpp"

namespace gpufacts {
namespace {

constexpr Style style_of_a_file{.color = false, .unicode = true, .width = 100};

void refuse_collision(const std::optional<OutputFile>& one, const std::optional<OutputFile>& other) {
  if (!one || !other || !one->collides_with(*other)) return;
  const std::string other_name = one->path() == other->path() ? "" : formatted(", which is also {}", other->path());
  refuse_arguments(formatted("two outputs would both go to {}{}", one->path(), other_name));
}

/// A closed pipe means that nobody wants it, but a full disk does not.
bool save_to_standard_error(std::string_view summary) try {
  write_all(standard_error, summary, "standard error");
  return true;
} catch (const Error& error) {
  save_after_failure("summary", summary, error.what());
  return false;
}

}  // namespace

RunOutputs::RunOutputs(const Arguments& arguments)
    : is_json_(arguments.has(option::json)),
      redacts_(arguments.has(option::redact)),
      summary_(result_file(arguments.text(option::summary_file))),
      trace_(result_file(arguments.text(option::trace_file))),
      report_(result_file(arguments.text(option::report))) {
  refuse_collision(summary_, trace_);
  refuse_collision(summary_, report_);
  refuse_collision(trace_, report_);
}

bool RunOutputs::save(Run run) const {
  Redactor(redacts_).hide_in(run);
  run.findings = findings_in(run);
  const Style style = summary_ ? style_of_a_file : Style::of(standard_error);
  const std::string summary = is_json_ ? json_text(to_json(run)) + "\n" : style.render(run_view(run, style.width));
  const bool is_summary_saved = summary_ ? save_result(*summary_, summary) : save_to_standard_error(summary);
  if (summary_ && !is_summary_saved) std::fputs(summary.c_str(), stderr);
  const bool is_trace_saved = trace_ && save_result(*trace_, trace_text(run));
  const bool is_report_saved = report_ && save_result(*report_, run_report(run));
  return is_summary_saved && (is_trace_saved || !trace_) && (is_report_saved || !report_);
}

}  // namespace gpufacts
