#include "views/check.hpp"

#include <unistd.h>

#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "health/gather.hpp"
#include "health/load_rules.hpp"
#include "model/redact.hpp"
#include "report/check_report.hpp"
#include "terminal/output.hpp"
#include "terminal/progress.hpp"
#include "terminal/signals.hpp"

namespace gpufacts {
namespace {

constexpr Option with_load{"--load", "", "[SECONDS]",
                           "Also benchmark, test memory, and load every GPU for this long (60)"};
constexpr Option expect_gpus{"--expect-gpus", "", "N", "Fail with fewer GPUs than this"};
constexpr Option strict{"--strict", "", "", "Exit 1 on a warning too"};
constexpr Option every_check{"--verbose", "-v", "", "Also list the checks that passed"};

struct Examination {
  Snapshot snapshot;
  std::vector<health::Check> checks;
  health::LoadTest load{};
};

health::Evidence evidence_for(const Arguments& arguments, FieldSet more_fields) {
  const auto expected = arguments.integer(expect_gpus, 0, 4096);
  health::Evidence evidence = reads_a_recording(arguments)
                                  ? health::Evidence{read_machine(arguments, {})}
                                  : health::gather_evidence(request_for(arguments, more_fields.add({"serial"})));
  if (arguments.has(option::redact)) redact(evidence.snapshot);
  evidence.expected_gpus = expected;
  return evidence;
}

Examination examine_at_rest(const Arguments& arguments) {
  const health::Evidence evidence = evidence_for(arguments, {});
  return {evidence.snapshot, judge(evidence)};
}

Examination examine_under_load(const Arguments& arguments) {
  for (const Option& other : {option::from, option::demo, option::no_wake}) arguments.forbid_together(with_load, other);
  const double seconds = arguments.number(with_load, 1, 604800).value_or(60);
  catch_stop_signals();
  const health::Evidence before = evidence_for(arguments, bench::target_fields());
  Progress progress;
  const auto watch = [&](const std::string& activity, double done) {
    progress.show(activity, done);
    return stop_signal() == 0;
  };
  const health::LoadTest load = health::run_load_test(before.snapshot, seconds, arguments.has(option::force),
                                                      request_for(arguments, {}).timeout_seconds, watch);
  health::Evidence after = before;
  try {
    if (!load.was_interrupted) after = evidence_for(arguments, {});
  } catch (const Error& error) {
    // A chosen GPU has gone, which the load's own checks will show.
    tell(error.what());
  }
  std::vector<health::Check> checks = judge(after);
  for (health::Check& check : judge_load(load, before.snapshot, load.was_interrupted ? Snapshot() : after.snapshot))
    checks.push_back(std::move(check));
  return {before.snapshot, checks, load};
}

int run_check(const Arguments& arguments) {
  if (arguments.has(option::force) && !arguments.has(with_load)) refuse_arguments("--force needs --load");
  check_can_save(arguments.text(option::report).value_or("-"));
  const auto [snapshot, checks, load] =
      arguments.has(with_load) ? examine_under_load(arguments) : examine_at_rest(arguments);
  const std::string label = recording_label(arguments, snapshot);
  if (arguments.has(option::json)) {
    tell_if_recorded(arguments, snapshot);
    print(to_json(checks));
  } else {
    const int columns = Style::of(STDOUT_FILENO).width;
    Page page = label.empty() ? Page() : wrapped({}, label, columns, Tone::warning);
    append_paragraph(page, check_view(checks, arguments.has(every_check), columns));
    print(page);
  }
  if (const auto path = arguments.text(option::report)) save_file(*path, check_report(checks, snapshot, load, label));

  const health::Verdict verdict = verdict_of(checks);
  if (verdict == health::Verdict::fail) return found_something;
  if (load.was_interrupted) return interrupted_status();
  if (verdict == health::Verdict::warn && arguments.has(strict)) return found_something;
  return arguments.has(with_load) && !ran_to_its_end(load) ? static_cast<int>(ErrorCode::failed) : 0;
}

}  // namespace

Command check_command() {
  return {"check", "A verdict on the driver and each GPU; with --load, a burn-in",
          with_source_options({with_load, expect_gpus, strict, every_check, option::report, option::force}), run_check};
}

}  // namespace gpufacts
