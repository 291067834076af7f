#include "views/check.hpp"

#include "analysis/health/load_rules.hpp"
#include "api/examine.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "formats/check_json.hpp"
#include "os/signals.hpp"
#include "report/check_report.hpp"
#include "terminal/output.hpp"
#include "terminal/progress.hpp"

namespace gpufacts {
namespace {

constexpr Option with_load{"--load", "", "[SECONDS]",
                           "Also benchmark, test memory, and load every GPU for this long (60)"};
constexpr Option expect_gpus{"--expect-gpus", "", "N", "Fail with fewer GPUs than this"};
constexpr Option strict{"--strict", "", "", "Exit 1 on a warning too"};
constexpr Option every_check{"--verbose", "-v", "", "Also list the checks that passed"};

health::Examination examination_for(const Arguments& arguments) {
  for (const Option& other : {option::from, option::demo, option::no_wake}) arguments.forbid_together(with_load, other);
  health::Options options{.request = request_for(arguments, {"serial"}),
                          .expected_gpus = arguments.integer(expect_gpus, 0, 4096)};
  if (reads_a_recording(arguments)) {
    const health::Evidence evidence{.snapshot = read_machine(arguments, {}), .expected_gpus = options.expected_gpus};
    return {evidence.snapshot, judge(evidence)};
  }
  options.redacts = arguments.has(option::redact);
  if (!arguments.has(with_load)) return examine(options, {});
  options.load_seconds = arguments.number(with_load, 1, 604800).value_or(60);
  options.even_if_busy = arguments.has(option::force);
  catch_stop_signals();
  Progress progress;
  return examine(options, std::ref(progress));
}

int run_check(const Arguments& arguments) {
  if (arguments.has(option::force) && !arguments.has(with_load)) refuse_arguments("--force needs --load");
  std::optional<OutputFile> report;
  if (const auto path = arguments.text(option::report)) report = result_file(*path);
  const auto [snapshot, checks, load] = examination_for(arguments);
  const std::string label = recording_label(arguments, snapshot);
  if (arguments.has(option::json)) {
    tell_if_recorded(arguments, snapshot);
    print(to_json(checks));
  } else {
    const int columns = Style::of(standard_output).width;
    Page page = label.empty() ? Page() : wrapped({}, label, columns, Tone::warning);
    append_paragraph(page, check_view(checks, arguments.has(every_check), columns));
    print(page);
  }
  if (report && !save_result(*report, check_report(checks, snapshot, load, label)))
    return static_cast<int>(ErrorCode::failed);

  const health::Verdict verdict = verdict_of(checks);
  if (verdict == health::Verdict::fail) return found_something;
  if (load.was_interrupted) return interrupted_status();
  if (verdict == health::Verdict::warn && arguments.has(strict)) return found_something;
  return arguments.has(with_load) && !health::ran_to_its_end(load) ? static_cast<int>(ErrorCode::failed) : 0;
}

}  // namespace

Command check_command() {
  return {"check", "A verdict on the driver and each GPU; with --load, a burn-in",
          with_source_options({with_load, expect_gpus, strict, every_check, option::report, option::force}), run_check};
}

}  // namespace gpufacts
