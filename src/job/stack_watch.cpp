#include "job/stack_watch.hpp"

#include <boost/container_hash/hash.hpp>

#include <utility>

#include "analysis/places.hpp"
#include "base/format.hpp"
#include "os/files.hpp"

namespace gpufacts::job {
namespace {

constexpr std::size_t most_watched_threads = 64;
/// Beyond this the tree starts afresh.
constexpr std::size_t most_watched_frames = 8192;
constexpr std::size_t most_frames_of_a_stack = 200;
/// At each look, so that about the last ten count.
constexpr double movement_decay = 0.9;

constexpr std::size_t most_lines_of_a_loop = 4;
/// A loop that has shown no more states than this, in three times as many looks, changes no variable.
constexpr std::size_t most_states_of_a_cycle = 12;
constexpr std::size_t looks_for_each_state = 3;
/// A thread that polls runs for a moment now and then, and one that yields holds nothing for long.
constexpr int probes_of_a_thread = 3;
constexpr double seconds_before_the_early_wait = 1;
/// A thread that has run for less since then has only just woken.
constexpr double most_run_seconds_of_a_waking = 0.05;

ThreadWait steady_wait_of(std::int64_t pid, std::int64_t thread) {
  ThreadWait found = wait_of(pid, thread);
  for (int probe = 1; probe < probes_of_a_thread && found.wait == Wait::running; ++probe) found = wait_of(pid, thread);
  return found;
}

}  // namespace

void Stillness::see(std::size_t fingerprint, double now) {
  if (fingerprint_ != fingerprint) {
    if (fingerprint_) longest_earlier_ = std::max(longest_earlier_, now_ - since_);
    since_ = now;
  }
  fingerprint_ = fingerprint;
  now_ = now;
}

void Stillness::describe(ThreadState& state) const {
  state.frozen_seconds = seconds();
  state.longest_earlier_freeze = longest_earlier_;
}

StackWatch::StackWatch(std::int64_t pid, const python::Runtime& runtime)
    : pid_(pid), reader_(runtime, read_link(formatted("/proc/{}/cwd", pid)).value_or("")) {}

StackId StackWatch::id_of(const std::vector<python::Frame>& stack) {
  StackId id = 0;
  for (const python::Frame& frame : std::span(stack).last(std::min(stack.size(), most_frames_of_a_stack))) {
    const auto [entry, is_new] = ids_.try_emplace({id, frame.code, frame.line}, stacks_.frames.size());
    if (is_new) {
      const catalog::PythonFunction function = catalog::describe_function(frame.code->file, frame.code->name);
      stacks_.frames.push_back({.caller = id,
                                .function = function.name,
                                .origin = function.origin,
                                .line = {.file = function.file, .line = frame.line}});
    }
    id = entry->second;
  }
  return id;
}

void StackWatch::follow_loop(SeenThread& seen, std::size_t fingerprint, double now) const {
  const auto is_in_same_call = [&](StackId other) {
    const StackFrame& frame = stacks_.frames[seen.own_frame];
    return stacks_.frames[other].caller == frame.caller && stacks_.frames[other].function == frame.function;
  };
  const bool is_known = seen.loop_lines.contains(seen.own_frame);
  const bool may_join = !seen.loop_lines.empty() && seen.loop_lines.size() < most_lines_of_a_loop &&
                        is_in_same_call(*seen.loop_lines.begin());
  if (!is_known && !may_join) {
    seen.loop_start = now;
    seen.loop_lines.clear();
    seen.loop_states.clear();
    seen.looks_in_loop = 0;
  }
  seen.loop_lines.insert(seen.own_frame);
  if (seen.loop_states.size() <= most_states_of_a_cycle) seen.loop_states.insert(fingerprint);
  ++seen.looks_in_loop;
}

std::optional<std::int64_t> StackWatch::our_number_of(const SeenThread& seen) const {
  return &seen == &threads_.front() ? pid_ : thread_numbered(pid_, reader_.native_id_of(seen.thread));
}

void StackWatch::note_early_wait(SeenThread& seen) const {
  if (seen.stillness.seconds() < seconds_before_the_early_wait) {
    seen.early_wait.reset();
  } else if (!seen.early_wait) {
    seen.early_wait = {.holds_gil = reader_.holds_gil(seen.thread)};
    if (const auto thread = our_number_of(seen)) {
      seen.early_wait->wait = steady_wait_of(pid_, *thread);
      seen.early_wait->run_seconds = run_seconds_of(pid_, *thread);
    }
  }
}

void StackWatch::look_at(SeenThread& seen, bool is_alone, double now) {
  const std::optional<std::vector<python::RawFrame>> frames = reader_.read_frames(seen.thread);
  // A stack that cannot be read whole has changed too fast.
  std::size_t fingerprint = frames ? reader_.fingerprint_of(seen.thread, is_alone) : std::hash<double>()(now);
  if (frames && !frames->empty()) {
    boost::hash_combine(fingerprint, frames->front().code);
    boost::hash_combine(fingerprint, frames->front().instruction);
  }
  const bool has_moved = frames != seen.frames;
  if (const auto stack = has_moved ? reader_.stack_of(seen.thread) : std::nullopt) {
    seen.stack = id_of(*stack);
    seen.own_frame = own_frame_of(stacks_, seen.stack);
    seen.frames = frames.value_or(std::vector<python::RawFrame>());
  }
  seen.movement = movement_decay * seen.movement + (has_moved && !seen.times.empty() ? 1 : 0);
  StackTime& time = seen.times[seen.stack];
  time.seconds += now - last_look_.value_or(now);
  if (reader_.holds_gil(seen.thread)) time.gil_seconds += now - last_look_.value_or(now);
  seen.stillness.see(fingerprint, now);
  note_early_wait(seen);
  follow_loop(seen, fingerprint, now);
}

void StackWatch::look(double now) {
  if (stacks_.frames.size() > most_watched_frames) {
    stacks_ = {};
    ids_.clear();
    threads_.clear();
  }
  std::vector<python::Thread> threads = reader_.threads();
  // Once its process has ended, the last look stands.
  has_ended_ = threads.empty();
  if (has_ended_) return;
  std::ranges::reverse(threads);
  threads.resize(std::min(threads.size(), most_watched_threads));
  std::vector<SeenThread> before = std::exchange(threads_, {});
  const bool is_alone = std::ranges::count_if(before, [](const SeenThread& seen) { return seen.own_frame != 0; }) <= 1;
  for (const python::Thread& thread : threads) {
    const auto earlier = std::ranges::find_if(before, [&](const SeenThread& seen) {
      return seen.thread.state == thread.state && seen.thread.id == thread.id;
    });
    look_at(threads_.emplace_back(earlier != before.end() ? std::move(*earlier) : SeenThread{thread}), is_alone, now);
  }
  last_look_ = now;
}

ThreadState StackWatch::state_of(const SeenThread& seen) const {
  ThreadState state{.stack = seen.stack, .holds_gil = true, .loop_seconds = *last_look_ - seen.loop_start};
  seen.stillness.describe(state);
  const auto total = [](const SeenThread& thread, double StackTime::*part) {
    double sum = 0;
    for (const auto& [stack, time] : thread.times) sum += time.*part;
    return sum;
  };
  // The first thread has been there all the time.
  const double watched = total(threads_.front(), &StackTime::seconds);
  if (watched > 0) state.gil_share = total(seen, &StackTime::gil_seconds) / watched;
  state.is_cycling = seen.loop_states.size() <= most_states_of_a_cycle &&
                     std::cmp_greater_equal(seen.looks_in_loop, looks_for_each_state * most_states_of_a_cycle);
  for (int probe = 0; probe < probes_of_a_thread; ++probe) state.holds_gil &= reader_.holds_gil(seen.thread);
  if (const auto thread = our_number_of(seen)) {
    ThreadWait found = steady_wait_of(pid_, *thread);
    // Caught as it wakes, it would seem to have run all through its freeze, as a wait for the GPU does.
    if (const auto& early = seen.early_wait; found.wait == Wait::running && early && early->run_seconds) {
      const std::optional<double> run_seconds = run_seconds_of(pid_, *thread);
      if (run_seconds && *run_seconds - *early->run_seconds < most_run_seconds_of_a_waking) {
        found = early->wait;
        state.holds_gil = early->holds_gil;
      }
    }
    state.wait = found.wait;
    state.has_timeout = found.has_timeout;
    state.file = std::move(found.file);
  }
  return state;
}

std::optional<std::int64_t> StackWatch::spawned_as() {
  if (threads_.empty()) return std::nullopt;
  return reader_.second_argument_of(threads_.front().thread, "/torch/multiprocessing/spawn.py", "_wrap");
}

ThreadState state_without_stack(std::int64_t pid, const Stillness& turns) {
  ThreadWait found = steady_wait_of(pid, pid);
  ThreadState state{.wait = found.wait, .file = std::move(found.file)};
  // A thread that keeps its CPU gets no new turn either.
  if (state.wait == Wait::running) return state;
  turns.describe(state);
  state.keeps_waking = state.frozen_seconds == 0;
  return state;
}

}  // namespace gpufacts::job
