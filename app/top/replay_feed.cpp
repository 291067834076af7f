#include "top/replay_feed.hpp"

#include "base/typed_time.hpp"
#include "history/event_table.hpp"
#include "history/recordings.hpp"
#include "os/streams.hpp"

namespace gpufacts::top {
namespace {

using history::Event;
using history::Reader;
using history::Second;

constexpr std::size_t most_events_shown = 3;
/// With -i, events of other GPUs are passed over, up to this many.
constexpr std::int64_t most_events_searched = 200;

using Graphs = std::map<std::int64_t, std::deque<GraphPoint>>;

// A peak of memory is what ends a program, so a column has the highest of that, and the mean of all else.
Graphs graphs_up_to(Reader& reader, const Snapshot& machine, Second time, Second step) {
  FieldSet fields;
  for (const Field* field : graphed_fields) fields.add(*field);
  const Second count = std::min<Second>(most_graph_points, (time - reader.extent().start) / step + 1);
  const history::Period period{time + 1 - count * step, time + 1};
  Graphs graphs;
  for (const Gpu& gpu : machine.gpus) {
    for (Second column = 0; column < count; ++column)
      graphs[gpu.index()].push_back({static_cast<double>(column * step)});
  }
  for (history::Point& point : history::timeline(reader.database(), fields, period, step)) {
    point.mean.put(GpuKey("memory.used"), point.highest.get(GpuKey("memory.used")));
    const Second first = std::max<Second>(point.period.start - period.start, 0) / step;
    // With steps under a minute, a minute fills several columns.
    const Second last =
        step < history::minute ? std::min((point.period.end - 1 - period.start) / step, count - 1) : first;
    for (auto& [index, columns] : graphs) {
      if (point.gpu.value_or(index) != index) continue;
      for (Second column = first; column <= last; ++column)
        columns.at(static_cast<std::size_t>(column)).take_from(point.mean);
    }
  }
  return graphs;
}

void choose_gpu_of(const Event& event, const Scene& scene, Choices& choices) {
  const std::vector<PlacedGpu> gpus = scene.gpus();
  const auto its = std::ranges::find(gpus, event.gpu, [](const PlacedGpu& one) { return one.gpu->index(); });
  if (its != gpus.end()) choices.gpu = static_cast<std::size_t>(its - gpus.begin());
}

}  // namespace

ReplayFeed::ReplayFeed(std::string path, const Selection& selection, std::optional<WallTime> at, double interval)
    : path_(std::move(path)), step_(std::max<Second>(std::llround(interval), 1)) {
  Reader reader(path_);
  gpus_ = reader.chosen_by(selection);
  time_ = reader.recorded_second(at);
}

history::Recalled ReplayFeed::recall(Reader& reader) const {
  history::Recalled recalled = reader.at(time_);
  std::erase_if(recalled.snapshot.gpus, [&](const Gpu& gpu) { return !gpus_.has(gpu.index(), gpu.id().uuid); });
  return recalled;
}

Watched ReplayFeed::look() {
  Reader reader(path_);
  Watched watched{recall(reader).snapshot};
  watched.snapshot.keep_only(FieldSet::all_but(from_cuda));
  return watched;
}

void ReplayFeed::show(Reader& reader, Scene& scene) const {
  history::Recalled recalled = recall(reader);
  std::vector<Event> events = history::last_events_before(reader.database(), time_ + 1, most_events_searched);
  std::erase_if(events, [&](const Event& event) { return !gpus_.is_concerned_by(event); });
  // Of one second, the gravest stay in sight.
  std::ranges::stable_sort(
      events, {}, [](const Event& event) { return std::pair(history::second_of(event.time), event.severity); });
  events.erase(events.begin(), events.end() - static_cast<std::ptrdiff_t>(std::min(events.size(), most_events_shown)));
  Graphs graphs = graphs_up_to(reader, recalled.snapshot, time_, step_);
  scene.replay = {time_, recalled.is_minute, time_ + 1 >= reader.extent().end, std::move(events)};
  scene.machines.front() = {.now = {std::move(recalled.snapshot)}, .histories = std::move(graphs)};
}

// Nothing is shown of a gap: a move goes on to its far side, or stops at the history's end.
void ReplayFeed::go_to(Reader& reader, Second time, bool is_later) {
  const Second within = std::clamp(time, reader.extent().start, reader.extent().end - 1);
  time_ = (is_later ? history::recorded_from : history::recorded_up_to)(reader.database(), within).value_or(within);
}

bool ReplayFeed::advance() {
  Reader reader(path_);
  const Second before = time_;
  go_to(reader, time_ + step_, true);
  return time_ != before;
}

void ReplayFeed::refresh(Scene& scene) {
  try {
    Reader reader(path_);
    if (has_shown_) go_to(reader, time_ + step_, true);
    show(reader, scene);
    has_shown_ = true;
  } catch (const Error&) {
    // The file may be locked for a moment. A key that moves tells the cause.
    if (!has_shown_) throw;
  }
}

bool ReplayFeed::wait(Deadline deadline) {
  wait_for_input(standard_input, deadline);
  return false;
}

void ReplayFeed::set_interval(double seconds) { step_ = std::max<Second>(std::llround(seconds), 1); }

std::optional<Event> ReplayFeed::event_beside(Reader& reader, bool is_later) const {
  return history::nearest_event(reader.database(), is_later ? time_ + 1 : time_, is_later,
                                [&](const Event& event) { return gpus_.is_concerned_by(event); });
}

void ReplayFeed::move(const Move& where, Scene& scene, Choices& choices) try {
  using enum Move::To;
  Reader reader(path_);
  const Second before = time_;
  const bool is_later = where.to == later || where.to == next_event;
  std::optional<Event> event;
  switch (where.to) {
    case later: go_to(reader, time_ + where.seconds, true); break;
    case earlier: go_to(reader, time_ - where.seconds, false); break;
    case first: time_ = reader.extent().start; break;
    case last: time_ = reader.extent().end - 1; break;
    case time_typed: time_ = reader.recorded_second(parse_typed_time(where.typed, wall_time())); break;
    default:
      event = event_beside(reader, is_later);
      if (event) go_to(reader, history::second_of(event->time), is_later);
      if (time_ == before)
        choices.message = {is_later ? "There is no later event." : "There is no earlier event.", Tone::warning};
  }
  show(reader, scene);
  if (event) choose_gpu_of(*event, scene, choices);
} catch (const Error& error) {
  choices.message = {error.what(), Tone::bad};
}

}  // namespace gpufacts::top
