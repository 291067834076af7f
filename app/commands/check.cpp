#include "views/check.hpp"

#include <algorithm>

#include "analysis/health/load_rules.hpp"
#include "analysis/health/peers.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "commands/check_options.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "events/check_events.hpp"
#include "formats/check_json.hpp"
#include "history/event_table.hpp"
#include "history/redaction.hpp"
#include "model/redact.hpp"
#include "os/files.hpp"
#include "os/signals.hpp"
#include "report/check_report.hpp"
#include "terminal/output.hpp"
#include "terminal/progress.hpp"
#include "views/hosts.hpp"

namespace gpufacts {
namespace {

constexpr Option with_load{"--load", "", "[SECONDS]",
                           "Also benchmark, test memory, and load every GPU for this long (default: 60)"};
constexpr Option from_files{
    "--from", "", "FILE...",
    "Check snapshots, histories, nvidia-smi's output, kernel logs or bug reports; several get one line each"};
constexpr Option saved_log{"--kernel-log", "", "FILE",
                           "Check saved dmesg or journalctl -k output, alone or with --from"};
constexpr Option strict{"--strict", "", "", "Exit 1 on a warning too"};
constexpr Option every_check{"--verbose", "-v", "", "Also list the checks that passed"};

bool has_only_a_log(const Arguments& arguments) { return arguments.has(saved_log) && !reads_a_recording(arguments); }

void refuse_what_needs_a_machine(const Arguments& arguments) {
  for (const Option& other : {option::id, option::expect_gpus, option::expect_nics, option::expect_model}) {
    if (arguments.has(other))
      refuse_arguments(formatted("{} needs a machine, and a kernel log describes none: add --from", other.name));
  }
}

void refuse_conflicts(const Arguments& arguments) {
  if (arguments.has(option::force) && !arguments.has(with_load)) refuse_arguments("--force needs --load");
  arguments.forbid_together(from_files, option::demo);
  refuse_at_without_a_file(arguments);
  for (const Option& other : {from_files, option::demo, option::no_wake, saved_log})
    arguments.forbid_together(with_load, other);
  if (has_only_a_log(arguments)) refuse_what_needs_a_machine(arguments);
  for (const Option& other : {saved_log, option::report}) {
    if (arguments.has(other) && !arguments.operands.empty())
      refuse_arguments(formatted("{} is for one machine; give --from only one file", other.name));
  }
  refuse_standard_input_twice(arguments, {from_files, saved_log});
}

KernelLog ready_to_judge(KernelLog log, const health::Options& options) {
  const auto has_no_time = [](const LogEvent& event) { return !event.time && !event.is_a_start(); };
  if (options.criteria.since && std::ranges::any_of(log.events, has_no_time)) {
    refuse_arguments(
        "--since needs dates, and some lines of this log have none: save it with `dmesg --time-format iso`");
  }
  if (options.redacts) redact(log);
  return log;
}

KernelLog lines_of(const Snapshot& machine, const KernelLog& log, const health::Options& options) {
  if (auto own = log.of_machine(machine.system.text("host.name").value_or("")))
    return ready_to_judge(*std::move(own), options);
  const std::vector<std::string> hosts = log.hosts();
  refuse_arguments(formatted(
      "the kernel log has lines of several hosts{}, and --from names none of them. Keep those of one with grep",
      options.redacts ? "" : formatted(", such as {} and {}", hosts[0], hosts[1])));
}

health::Examination examine_log(const KernelLog& log, const health::Options& options) {
  return {
      .snapshot = {}, .checks = judge_log_alone(ready_to_judge(log, options), options.criteria), .is_of_a_log = true};
}

health::Examination examine_with(Snapshot machine, const Reading<KernelLog>& log, const health::Options& options) {
  Reading<KernelLog> own = log.map([&](const KernelLog& all) { return lines_of(machine, all, options); });
  return examine_saved(std::move(machine), std::move(own), options);
}

health::Examination examine_file(const std::string& path, const Reading<KernelLog>& log, const Arguments& arguments,
                                 const health::Options& options) {
  if (!is_database(path)) {
    SavedMachine machine =
        machine_from(path, arguments, {.log_times = {.since = options.criteria.since}, .may_be_only_a_log = !log});
    if (!machine.is_only_a_log) return examine_with(std::move(machine.snapshot), log ? log : machine.log, options);
    refuse_what_needs_a_machine(arguments);
    return examine_log(*machine.log, options);
  }
  history::Reader reader(path);
  const history::Second time = reader.recorded_second(arguments.time(option::at));
  health::Examination examination = examine_with(recalled_snapshot(reader, time), log, options);
  std::vector<history::Event> alarms = history::alarms_at(reader.database(), time);
  // What was recorded may name a process.
  Redactor redactor(options.redacts);
  hide_in(alarms, redactor);
  std::erase_if(alarms, [&](const history::Event& alarm) {
    return std::ranges::count(options.criteria.ignored, alarm.subject) > 0;
  });
  examination.checks = events::with_recorded_alarms(std::move(examination.checks), alarms, options.criteria.since);
  return examination;
}

health::Examination examination_for(const Arguments& arguments, health::Options options) {
  const auto log_path = arguments.text(saved_log);
  const Reading<KernelLog> log = log_path
                                     ? Reading<KernelLog>(load_kernel_log(*log_path, {.since = options.criteria.since}))
                                     : Reason::not_in_file;
  if (has_only_a_log(arguments)) return examine_log(*log, options);
  if (const auto path = arguments.text(from_files)) return examine_file(*path, log, arguments, options);
  if (arguments.has(option::demo)) return examine_with(demo_snapshot(), log, options);
  if (!arguments.has(with_load)) return examine(options, {});
  options.load_seconds = arguments.number(with_load, 1, 604800).value_or(60);
  options.even_if_busy = arguments.has(option::force);
  catch_stop_signals();
  Progress progress;
  return examine(options, std::ref(progress));
}

bool counts_as_failure(health::Verdict verdict, const Arguments& arguments) {
  return verdict >= (arguments.has(strict) ? health::Verdict::warn : health::Verdict::fail);
}

int check_one_machine(const Arguments& arguments, const health::Options& options) {
  const std::optional<OutputFile> report = result_file(arguments.text(option::report));
  const auto [snapshot, checks, load, is_of_a_log] = examination_for(arguments, options);
  const std::string label = is_of_a_log ? "A saved kernel log, not this machine" : recording_label(arguments, snapshot);
  if (arguments.has(option::json)) {
    if (!label.empty()) tell(label);
    print(to_json(checks, health::outline_of(snapshot)));
  } else {
    const int columns = Style::of(standard_output).width;
    Page page = label.empty() ? Page() : wrapped({}, label, columns, Tone::warning);
    append_paragraph(page, check_view(checks, arguments.has(every_check) || is_of_a_log, columns));
    print(page);
  }
  if (report && !save_result(*report, check_report(checks, snapshot, load, label)))
    return static_cast<int>(ErrorCode::failed);

  const health::Verdict verdict = verdict_of(checks);
  if (load.was_interrupted && verdict != health::Verdict::fail) return interrupted_status();
  if (counts_as_failure(verdict, arguments)) return found_something;
  return arguments.has(with_load) && !health::ran_to_its_end(load) ? static_cast<int>(ErrorCode::failed) : 0;
}

int conclude_many(const Arguments& arguments, const std::vector<health::MachineChecks>& machines, const Page& caveat,
                  ErrorCode if_any_is_unread) {
  if (arguments.has(option::json)) {
    print(to_json(machines));
  } else {
    print(machines_result(machines, caveat, columns_for_rows()));
  }
  if (has_errors(machines)) return static_cast<int>(if_any_is_unread);
  return counts_as_failure(verdict_of(machines), arguments) ? found_something : 0;
}

int check_many_machines(const Arguments& arguments, const health::Options& options) {
  std::vector<std::string> paths = arguments.operands;
  paths.insert(paths.begin(), *arguments.text(from_files));
  std::vector<health::MachineChecks> machines;
  for (const std::string& path : paths) {
    health::MachineChecks& machine = machines.emplace_back();
    machine.file = options.redacts ? formatted("file {}", machines.size()) : path;
    try {
      health::Examination examination = examine_file(path, Reason::not_in_file, arguments, options);
      machine.checks = std::move(examination.checks);
      if (const auto host = examination.snapshot.system.text("host.name"); host && !options.redacts)
        machine.host = *host;
    } catch (const Error& error) {
      machine.error = options.redacts ? "it cannot be checked; run again without --redact to see why" : error.what();
    }
  }
  if (!arguments.has(option::json)) print(machine_rows(machines, columns_for_rows()));
  const auto skipped_xids = [](const health::MachineChecks& machine) {
    return std::ranges::any_of(machine.checks, [](const health::Check& check) {
      return check.id == "xid" && check.verdict == health::Verdict::skip;
    });
  };
  constexpr std::string_view caveat =
      "Snapshots and nvidia-smi's output have no kernel log, so their Xids were not checked. Only gpufacts' own files "
      "have the RDMA ports.";
  const Page remark =
      std::ranges::any_of(machines, skipped_xids) ? wrapped({}, caveat, columns_for_rows(), Tone::faint) : Page();
  return conclude_many(arguments, machines, remark, ErrorCode::bad_input);
}

// A time is settled here, since a host's zone may be another.
std::vector<std::string> words_for_hosts(const Arguments& arguments, const health::Options& options) {
  std::vector<std::string> words{"check", "--json"};
  for (const Option& option :
       {option::expect_gpus, option::expect_nics, option::expect_model, option::ignore, option::id}) {
    if (const auto value = arguments.text(option)) words.push_back(formatted("{}={}", option.name, *value));
  }
  if (options.criteria.since)
    words.push_back(formatted("{}={}", option::since.name, utc_seconds(*options.criteria.since)));
  if (options.redacts) words.emplace_back(option::redact.name);
  return words;
}

health::MachineChecks checks_of(const hosts::Outcome& outcome, const Arguments& arguments,
                                const health::Options& options) {
  health::MachineChecks machine{.file = {}, .host = outcome.host, .checks = {}, .error = {}};
  try {
    const hosts::Answer& answer = outcome.answer_or_throw();
    if (answer.is_from_smi) {
      health::Examination examination = examine_saved(answer.snapshot(), Reason::not_in_file, options);
      machine.checks = std::move(examination.checks);
      machine.outline = health::outline_of(examination.snapshot);
    } else {
      const Json document = parse_json(answer.document);
      machine.checks = health::checks_from_json(document);
      machine.outline = health::outline_from_json(document);
    }
  } catch (const Error& error) {
    machine.error = hosts::shown_error(error.what(), arguments);
  }
  return machine;
}

int check_hosts(const Arguments& arguments, const health::Options& options) {
  for (const Option& other : {with_load, saved_log, option::report}) arguments.forbid_together(option::hosts, other);
  const bool wants_json = arguments.has(option::json);
  std::vector<health::MachineChecks> machines;
  std::size_t through_smi = 0;
  const auto take = [&](std::span<const hosts::Outcome> batch) {
    for (const hosts::Outcome& outcome : batch) {
      machines.push_back(checks_of(outcome, arguments, options));
      if (!machines.back().error && outcome.answer->is_from_smi) ++through_smi;
    }
    if (wants_json) return;
    const std::vector newest(machines.end() - std::ssize(batch), machines.end());
    print(arguments.has(every_check) ? machine_pages(newest, Style::of(standard_output).width)
                                     : machine_rows(newest, columns_for_rows()));
  };
  hosts::ask(arguments, words_for_hosts(arguments, options), take,
             wants_json ? hosts::Pace::all_together : hosts::Pace::as_they_come);
  const std::vector<health::MachineChecks> differences = health::compare_with_peers(machines, options.criteria.ignored);
  if (!wants_json && !differences.empty()) print(machine_rows(differences, columns_for_rows()));
  const std::string limit = formatted("reports no Xids and no RDMA ports{}",
                                      arguments.has(option::expect_nics) ? ", so --expect-nics was not checked" : "");
  return conclude_many(arguments, machines, smi_caveat(through_smi, limit, columns_for_rows()), ErrorCode::failed);
}

int run_check(const Arguments& arguments) {
  refuse_conflicts(arguments);
  const health::Options options{.request = request_for(arguments, {}),
                                .criteria = criteria_for(arguments),
                                .redacts = arguments.has(option::redact)};
  if (arguments.has(option::hosts)) return check_hosts(arguments, options);
  return arguments.operands.empty() ? check_one_machine(arguments, options) : check_many_machines(arguments, options);
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .summary = "Check the health of the GPUs and the node; with --load, run a burn-in too",
          .options = {with_load,
                      option::expect_gpus,
                      option::expect_nics,
                      option::expect_model,
                      option::since,
                      option::ignore,
                      strict,
                      every_check,
                      option::report,
                      option::force,
                      option::id,
                      option::json,
                      from_files,
                      option::at,
                      saved_log,
                      option::demo,
                      option::hosts,
                      option::redact,
                      option::timeout,
                      option::no_wake},
          .run = run_check};
}

}  // namespace gpufacts
