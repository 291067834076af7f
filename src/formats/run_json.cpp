#include "formats/run_json.hpp"

#include <set>

#include "analysis/thinned_run.hpp"
#include "formats/job_json.hpp"
#include "formats/profile_json.hpp"
#include "formats/profile_members.hpp"
#include "formats/run_gpu_json.hpp"
#include "formats/saved_size.hpp"

namespace gpufacts {

void columns(auto& io, MaybeConst<HostInterval> auto& interval) {
  io("start", interval.start);
  io("end", interval.end);
  io("cpu.main", interval.main_cpu);
  io("cpu.workers", interval.worker_cpu);
  io("cpu.compilers", interval.compiler_cpu);
  io("worker_seconds", interval.worker_seconds);
  io("disk_wait_seconds", interval.disk_wait_seconds);
  io("read", interval.bytes_read);
  io("written", interval.bytes_written);
}

void members(auto& io, MaybeConst<Crash> auto& crash) {
  io("pid", crash.pid);
  io("rank", crash.rank);
  io("exit_code", crash.exit_code);
  io("last_line", crash.last_line);
  io("outlived_rank", crash.outlived_rank);
}

void members(auto& io, MaybeConst<HostUse> auto& host) {
  io("cores", host.cores);
  io("cuda_process", host.has_cuda_process);
  io("last_line", host.last_line);
  io("first_crash", host.first_crash);
  io.table("intervals", host.intervals);
}

namespace {

constexpr std::string_view run_format = "gpufacts.run";
constexpr std::string_view profile_format = "gpufacts.profile";
constexpr int newest_version = 1;
/// Thirty years.
constexpr double longest_duration = 1e9;

std::string_view kind_id(Finding::Kind kind) {
  switch (kind) {
    case Finding::Kind::crash: return "crash";
    case Finding::Kind::failure: return "failure";
    case Finding::Kind::standstill: return "standstill";
    case Finding::Kind::cause: return "cause";
    case Finding::Kind::verdict: return "verdict";
    case Finding::Kind::remark: return "remark";
  }
  return "";
}

void whom_and_what_next(auto& io, auto& finding) {
  io("gpu", finding.gpu);
  io("host", finding.host);
  io("pid", finding.pid);
  io("rank", finding.rank);
  io.percent("saving", finding.saving);
  io.quoting("headline", finding.headline);
  io.quoting("command", finding.command);
}

void where_and_when(auto& io, auto& finding) {
  members(io, finding.place);
  io("kernels", finding.kernels);
  io("times", finding.times);
}

/// What all the recordings of a run have.
struct RecordedDetail {
  bool timelines = true;
  bool coverage = true;

  explicit RecordedDetail(const Run& run) {
    for (const RunGpu& gpu : run.gpus) {
      timelines &= gpu.recording.has_timeline;
      coverage &= gpu.recording.has_coverage;
    }
  }
};

Json finding_json(const Finding& finding, const RecordedDetail& has) {
  JsonObject object;
  MemberWriter writer(object);
  object.add("id", id_of(finding.id));
  // A file without timelines has no kinds either, and its findings all pass for causes.
  const bool is_kind_known = finding.kind != Finding::Kind::cause || finding.saving || has.timelines;
  is_kind_known ? object.add("kind", kind_id(finding.kind)) : object.add("kind", Reason::not_in_file);
  whom_and_what_next(writer, finding);
  // Scripts from before there was a headline look for the place here.
  const std::string opening = finding.headline.empty() ? "" : finding.headline + " ";
  object.add("evidence", valid_utf8(opening + finding.evidence)).add("advice", valid_utf8(finding.advice));
  has.coverage ? object.add("coverage", coverage_percent(finding.coverage))
               : object.add("coverage", Reason::not_in_file);
  MemberWriter where_it_applies(object, MemberWriter::Empty::left_out);
  where_and_when(where_it_applies, finding);
  return object.done();
}

void read_finding(const MemberReader& saved, Run& run) {
  const std::string& name = saved.part()["id"].as<std::string>("text");
  const std::optional<FindingId> id = finding_named(name);
  Finding finding{.id = id.value_or(FindingId::cannot_tell)};
  saved.quoting("evidence", finding.evidence);
  saved.quoting("advice", finding.advice);
  // One of a later release can still be told.
  if (!id) return run.problems.push_back({.id = name, .message = finding.evidence, .advice = finding.advice});
  if (saved.part().find("kind")) saved.choice("kind", finding.kind, kind_id, Finding::Kind::remark);
  if (saved.part().find("coverage")) saved.percent("coverage", finding.coverage);
  whom_and_what_next(saved, finding);
  where_and_when(saved, finding);
  if (!finding.headline.empty() && finding.evidence.starts_with(finding.headline)) {
    finding.evidence.erase(0, finding.headline.size() + 1);
  }
  run.findings.push_back(std::move(finding));
}

Json::Array problems_json(const Run& run) {
  const auto opening = [](const Problem& problem) {
    return JsonObject().add("id", problem.id).add("message", problem.message).add("advice", problem.advice);
  };
  Json::Array problems = json_array(run.problems, [&](const Problem& problem) { return opening(problem).done(); });
  for (const Problem& problem : run.profile ? run.profile->problems : std::vector<Problem>()) {
    problems.push_back(opening(problem).done());
  }
  for (const RunGpu& gpu : run.gpus) {
    const std::int64_t index = gpu.recording.gpu.index();
    for (const Outage& outage : gpu.recording.outages) {
      problems.push_back(opening(outage.as_problem(index))
                             .add("gpu", index)
                             .add("source", outage.source.id)
                             .add("reason", outage.why.text())
                             .add("start", outage.start)
                             .add("seconds", outage.seconds)
                             .add("spells", outage.spells)
                             .done());
    }
  }
  return problems;
}

/// False for the outage of a source or a GPU that is unknown here.
bool read_outage(const MemberReader& saved, Run& run) {
  const std::optional<Source> source = source_named(saved.get<std::string>("source"));
  const auto index = saved.get<std::optional<std::int64_t>>("gpu");
  const auto gpu = std::ranges::find(run.gpus, index, [](const RunGpu& one) { return one.recording.gpu.index(); });
  if (!source || gpu == run.gpus.end()) return false;
  gpu->recording.outages.push_back({.source = *source,
                                    .why = parse_missing(saved.get<std::string>("reason")),
                                    .start = saved.get<double>("start"),
                                    .seconds = saved.get<double>("seconds"),
                                    .spells = saved.get<std::optional<int>>("spells").value_or(1)});
  return true;
}

void read_run_problem(const MemberReader& saved, Run& run) {
  const Problem problem{.id = saved.part()["id"].as<std::string>("text"),
                        .message = saved.get<std::string>("message"),
                        .advice = saved.get<std::string>("advice")};
  if (problem.is(ProblemKind::outage) && read_outage(saved, run)) return;
  (problem.is(ProblemKind::not_traced) && run.profile ? run.profile->problems : run.problems).push_back(problem);
}

void read_run_gpus(const MemberReader& document, Run& run, Timelines timelines) {
  const std::vector<MemberReader> items = document.items("gpus");
  if (items.size() > most_gpus_of_a_job) document.part()["gpus"].refuse("has more GPUs than one file may hold");
  std::set<std::int64_t> indices;
  for (const MemberReader& saved : items) {
    RunGpu gpu = run_gpu_in(saved, run.duration, timelines);
    const std::int64_t index = gpu.recording.gpu.index();
    if (!indices.insert(index).second) saved.part().refuse(formatted("repeats the index {}", index));
    run.gpus.push_back(std::move(gpu));
  }
}

Json run_document(const Run& run) {
  const RecordedDetail detail(run);
  JsonObject document(run.profile ? profile_format : run_format, newest_version);
  document.add("command", json_array(run.command, text_json))
      .add("duration", run.duration)
      .add_or_null("exit_code", run.exit_code)
      .add("findings", json_array(run.findings, [&](const Finding& one) { return finding_json(one, detail); }))
      .add("gpus", json_array(run.gpus, run_gpu_json))
      .add("problems", problems_json(run));
  MemberWriter writer(document, MemberWriter::Empty::left_out);
  if (run.start != 0) writer("monotonic_start", run.start);
  if (run.host.cores > 0 || !run.host.intervals.empty()) writer("host_use", run.host);
  add_job(document, run);
  if (!run.profile) return document.done();
  add_profile(document, run);
  return document.with_reasons();
}

struct Thinning {
  std::size_t whole_processes;
  SlimRows rows{};
};
/// Each is tried only where the one before leaves too much.
constexpr auto thinnings = std::to_array<Thinning>({
    {most_whole_processes},
    {4},
    {1, {.collective_operators = 16, .other_operators = 6, .others = 2, .timed_collectives = 128}},
    {1, {.collective_operators = 0, .other_operators = 0, .others = 0, .timed_collectives = 32}},
});

}  // namespace

Json to_json(const Run& run) {
  if (!run.profile || run.profile->processes.size() <= most_whole_processes) {
    Json document = run_document(run);
    if (can_be_read_again(document)) return document;
  }
  Run thinned = run;
  for (const Thinning& thinning : thinnings) {
    thin_out(thinned, thinning.whole_processes, thinning.rows);
    Json document = run_document(thinned);
    if (can_be_read_again(document) || &thinning == &thinnings.back()) return document;
  }
  return {};
}

bool is_saved_run(const Json& document) {
  const Json* format = document.find("format");
  const std::string* name = format != nullptr ? format->as<std::string>() : nullptr;
  return name != nullptr && (*name == run_format || *name == profile_format);
}

Run run_from_json(const Json& json, Timelines timelines) {
  std::size_t table_rows_left = most_table_rows;
  const MemberReader document(JsonPart(json, ""), table_rows_left);
  if (const auto version = document.get<double>("version"); version > newest_version) {
    throw Error(ErrorCode::bad_input,
                formatted("it has version {:g} of its format, so it takes a newer gpufacts", version));
  }
  Run run;
  document.quoting("command", run.command);
  run.start = document.get<std::optional<double>>("monotonic_start").value_or(0);
  document("duration", run.duration);
  if (run.duration < 0 || run.duration > longest_duration) document.part()["duration"].refuse("must be from 0 to 1e9");
  document("exit_code", run.exit_code);
  document("host_use", run.host);
  read_run_gpus(document, run, timelines);
  run.watched = watched_in(document, run);
  if (document.get<std::string>("format") == profile_format) run.profile = profile_in(document, run);
  for (const MemberReader& saved : document.items("problems")) read_run_problem(saved, run);
  for (const MemberReader& saved : document.items("findings")) read_finding(saved, run);
  return run;
}

}  // namespace gpufacts
