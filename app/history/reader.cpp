#include "history/reader.hpp"

#include <set>

#include "base/format.hpp"
#include "formats/snapshot_file.hpp"
#include "history/event_table.hpp"
#include "history/facts.hpp"
#include "history/history_file.hpp"
#include "history/recordings.hpp"
#include "history/usage_table.hpp"

namespace gpufacts::history {
namespace {

/// A recorder may not have written this many of its newest seconds yet.
constexpr Second longest_lag = 10;

std::string prefix_for(const std::string& path) {
  return formatted("cannot read {}: ", path == "-" ? "standard input" : path);
}

// Problems are not recorded, but the checks that they fail are.
void add_failure_of_the_driver(Database& database, Second time, Snapshot& snapshot) {
  if (std::ranges::any_of(snapshot.gpus, [](const Gpu& gpu) { return !gpu.fault(); })) return;
  for (const Event& alarm : alarms_at(database, time)) {
    if (alarm.severity != Severity::fail || (alarm.subject != "driver" && alarm.subject != "device_nodes")) continue;
    const ProblemKind kind = alarm.subject == "driver" ? ProblemKind::nvml_failed : ProblemKind::devices_unreachable;
    snapshot.problems.push_back(Problem::of(kind, alarm.evidence, alarm.advice));
  }
}

using PeriodsByGpu = std::map<std::int64_t, std::vector<Period>>;

bool falls_into(const Event& event, const PeriodsByGpu& held) {
  const Second start = second_of(event.time);
  const Second end = second_of(wall_time_at(epoch_seconds(event.time) + event.seconds.value_or(0)));
  // A lost GPU has no holder, and a check may tell of it a moment later.
  const auto overlaps = [&](Period period) { return period.start <= end && start <= period.end + longest_lag; };
  return std::ranges::any_of(held, [&](const auto& one) {
    return (!event.gpu || event.gpu == one.first) && std::ranges::any_of(one.second, overlaps);
  });
}

bool concerns(const Event& event, const Owner& owner, const PeriodsByGpu& held) {
  const bool is_its_user = owner.user.empty() || owner.user == event.user;
  if (is_its_user && (owner.job.empty() || owner.job == event.job)) return true;
  const bool is_only_about_a_process =
      event.id == event_id::process_start || event.id == event_id::process_end || event.id == event_id::idle_holder;
  // Without control groups, a job's process does not know its job.
  if (is_only_about_a_process && !(is_its_user && event.job.empty())) return false;
  return falls_into(event, held);
}

}  // namespace

bool ChosenGpus::has(std::int64_t index, const std::string& uuid) const {
  // A GPU that was lost from the start has no UUID.
  return !gpus_ || std::ranges::any_of(*gpus_, [&](const GpuId& gpu) {
    return gpu.index == index && (gpu.uuid == uuid || uuid.empty());
  });
}

Reader::Reader(const std::string& path) : path_(path), database_(open_for_reading(path, prefix_for(path))) {
  database_.run("BEGIN");
  const std::optional<Period> extent =
      version_of(database_) > 0 ? recorded_extent(database_, second_of(wall_time())) : std::nullopt;
  if (!extent) throw Error(ErrorCode::bad_input, prefix_for(path) + "nothing has been recorded in it yet");
  extent_ = *extent;
}

std::optional<std::string> Reader::host_name() { return last_host_name(database_); }

std::vector<std::string> Reader::uuids() {
  std::vector<std::string> all;
  for (const GpuId& id : every_gpu(database_)) {
    if (!id.uuid.empty()) all.push_back(id.uuid);
  }
  return all;
}

Period Reader::whole_extent() { return history::whole_extent(database_); }

Second Reader::recorded_second(std::optional<WallTime> time) {
  if (!time) return last_recorded(database_).value_or(extent_.start);
  const Second wanted = second_of(*time);
  const std::optional<Second> before = recorded_up_to(database_, wanted);
  const std::optional<Second> after = recorded_from(database_, wanted);
  if (before && (before == wanted || (*before + 1 == extent_.end && wanted - *before <= longest_lag))) return *before;

  std::string nearest = formatted("it covers {} to {}", local_text(extent_.start), local_text(extent_.end - 1));
  if (before && after)
    nearest = formatted("the nearest recorded times are {} and {}", local_text(*before), local_text(*after));
  throw Error(ErrorCode::bad_input, formatted("{} has no recording of {}; {}", path_, local_text(wanted), nearest));
}

Recalled Reader::at(Second recorded) {
  Snapshot snapshot = facts_at(database_, recorded);
  add_samples(database_, recorded, snapshot);
  snapshot.system.set("timestamp", utc_timestamp(wall_time_at(recorded)));
  add_failure_of_the_driver(database_, recorded, snapshot);
  mark_what_is_absent(snapshot);
  return {std::move(snapshot), !has_seconds_at(database_, recorded)};
}

ChosenGpus Reader::chosen_by(const Selection& selection) {
  if (selection.is_everything()) return {};
  Snapshot last = facts_at(database_, recorded_second({}));
  std::vector<Gpu> all;
  for (const GpuId& id : every_gpu(database_)) {
    const auto present = std::ranges::find(last.gpus, id.uuid, [](const Gpu& gpu) { return gpu.id().uuid; });
    Gpu& gpu = all.emplace_back(present != last.gpus.end() && !id.uuid.empty() ? *present : Gpu());
    gpu.set("index", id.index);
    gpu.set("uuid", id.uuid);
  }
  if (!selection.is_found_among(all)) selection.apply(last);  // for its message
  std::vector<GpuId> chosen;
  for (const Gpu& gpu : all) {
    if (selection.includes(gpu)) chosen.push_back(gpu.id());
  }
  return ChosenGpus(chosen);
}

std::vector<Event> Reader::events(Period period, const ChosenGpus& gpus, const Owner& owner) {
  std::vector<Event> found = events_in(database_, period);
  std::erase_if(found, [&](const Event& event) { return !gpus.is_concerned_by(event); });
  if (owner == Owner()) return found;
  const PeriodsByGpu held = periods_held_by(database_, owner);
  std::erase_if(found, [&](const Event& event) { return !concerns(event, owner, held); });
  return found;
}

UsageReport Reader::usage(Period period, const ChosenGpus& gpus, UsageKey by, const std::string& host,
                          const std::vector<Period>& left_out) {
  Period summed{usage_boundary_at(database_, period.start), usage_boundary_at(database_, period.end)};
  if (summed.seconds() == 0 && period.seconds() > 0) summed.end += minute;
  Usage usage;
  for (const Period piece : without(summed, left_out)) {
    // A minute that has lost its seconds must not reach into what is left out.
    const Second start =
        usage_boundary_at(database_, piece.start) == piece.start ? piece.start : round_up(piece.start, minute);
    std::ranges::move(usage_between(database_, {start, usage_boundary_at(database_, piece.end)}, by),
                      std::back_inserter(usage));
  }
  std::erase_if(usage, [&](const auto& one) { return !gpus.has(one.first.gpu, one.first.uuid); });
  // Rounding must not reach back before the first second, and call that time not recorded.
  if (period.start >= extent_.start) summed.start = std::max(summed.start, extent_.start);

  // A GPU that never answered has no usage, but belongs to the whole.
  std::set<std::int64_t> indices;
  std::set<std::string> uuids;
  const auto count = [&](std::int64_t index, const std::string& uuid) {
    indices.insert(index);
    uuids.insert(uuid.empty() ? std::to_string(index) : uuid);
  };
  for (const auto& [holder, amounts] : usage) count(holder.gpu, holder.uuid);
  const Second last = recorded_up_to(database_, summed.end - 1).value_or(extent_.start);
  for (const Gpu& gpu : facts_at(database_, last).gpus) {
    if (gpus.has(gpu.index(), gpu.id().uuid)) count(gpu.index(), gpu.id().uuid);
  }
  // A GPU that stood empty gets a row that says so.
  for (const std::int64_t index : indices) {
    if (by == UsageKey::gpu) usage.push_back({{.gpu = index, .owner = Owner()}, {}});
  }
  // Neither a card that moved to another index nor one that was replaced counts twice.
  return {.by = by,
          .period = summed,
          .hosts = {{host, std::min(std::ssize(indices), std::ssize(uuids))}},
          .rows = summed_by(by, usage, host),
          .skipped_seconds = static_cast<double>(seconds_skipped_in(database_, summed)),
          .lacks_allocations = has_unread_allocations(database_, summed)};
}

}  // namespace gpufacts::history
