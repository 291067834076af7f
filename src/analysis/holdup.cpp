#include "analysis/holdup.hpp"

#include "analysis/places.hpp"
#include "analysis/stack_meaning.hpp"
#include "analysis/thread_states.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

using Kind = Holdup::Kind;

/// Flushing a large checkpoint takes this long at most.
constexpr double longest_flush_seconds = 300;
/// A process that uses more has threads that work for the one that waits.
constexpr double most_cores_at_rest = 0.2;

constexpr std::string_view debuggers =
    "pdb.interaction ipdb.__main__.interaction pudb.debugger.interaction pydevd.do_wait_suspend "
    "debugpy._vendored.pydevd.pydevd.do_wait_suspend debugpy.server.api.wait_for_client";
constexpr std::string_view servers =
    "socketserver.serve_forever socket.accept uvicorn.server.run "
    "multiprocessing.connection.accept grpc._server.wait_for_termination tornado.platform.asyncio.start";

bool has_frame(const Stacks& stacks, StackId stack, const std::function<bool(const StackFrame&)>& matches) {
  return std::ranges::any_of(stacks.path_to(stack), [&](StackId id) { return matches(stacks.frames[id]); });
}

bool calls_any(const Stacks& stacks, StackId stack, std::string_view functions) {
  return has_frame(stacks, stack, [&](const StackFrame& frame) { return is_among(frame.function, functions); });
}

/// A forked child still has its parent's frames above its own.
bool is_in_own_work(const Stacks& stacks, StackId stack) {
  const StackId own = own_frame_of(stacks, stack);
  constexpr std::string_view start = "multiprocessing.process._bootstrap";
  return own != 0 && calls_any(stacks, own, start) == calls_any(stacks, stack, start);
}

std::string waiting_words(const ThreadState& thread, const Stacks& stacks) {
  const std::string file = thread.file.empty() ? "a file" : thread.file;
  if (passes_through(stacks, thread.stack, "queue.") || passes_through(stacks, thread.stack, "multiprocessing.queues."))
    return "waits for a queue";
  switch (thread.wait) {
    case Wait::lock:
      if (!thread.file.empty()) return "waits for the lock on " + file;
      return only_waits_for_others(stacks, thread.stack) ? "waits for another thread" : "waits for a lock";
    case Wait::sleep: return is_frozen(thread) ? "sleeps" : "keeps sleeping in a loop";
    case Wait::file:
    case Wait::disk: return "waits for " + file;
    case Wait::network: return "waits for the network";
    case Wait::pipe: return "waits for a pipe";
    case Wait::child: return "waits for a child process";
    case Wait::running: return "runs";
    case Wait::unknown: return "stands";
    default: return "waits";
  }
}

class Explainer {
 public:
  explicit Explainer(const WatchedRank& rank)
      : rank_(rank), thread_(rank.thread), stacks_(rank.stacks), meaning_(meaning_of(stacks_, thread_.stack)) {}

  [[nodiscard]] Holdup holdup() const {
    for (const auto rule :
         {&Explainer::paused, &Explainer::gil_of_another_thread, &Explainer::lost_child, &Explainer::compiling,
          &Explainer::saving, &Explainer::evaluating, &Explainer::serving, &Explainer::loading,
          &Explainer::holding_the_gil, &Explainer::exiting, &Explainer::blocked}) {
      if (std::optional<Holdup> found = (this->*rule)()) return *found;
    }
    Holdup busy =
        work("is busy", "It is a long computation, or a loop that never ends. If it stays here, look at why.");
    busy.may_never_end = true;
    return busy;
  }

 private:
  [[nodiscard]] Holdup here(Kind kind, std::string words, std::string advice) const {
    const auto [place, function] = standing_place(stacks_, thread_.stack);
    return {.kind = kind, .words = std::move(words), .advice = std::move(advice), .place = place, .function = function};
  }
  [[nodiscard]] Holdup work(std::string words, std::string advice, FindingId id = FindingId::waiting) const {
    Holdup holdup = here(Kind::passing, std::move(words), std::move(advice));
    holdup.id = id;
    holdup.is_work = true;
    return holdup;
  }

  [[nodiscard]] bool is_in_a_function_like(std::string_view parts) const {
    return has_frame(stacks_, thread_.stack, [&](const StackFrame& frame) {
      const std::string name = "_" + lower(std::string_view(frame.function).substr(frame.function.rfind('.') + 1));
      const auto starts_a_word = [&](std::string_view part) { return contains(name, formatted("_{}", part)); };
      return frame.origin != Origin::framework && std::ranges::any_of(split(parts, ' '), starts_a_word);
    });
  }
  [[nodiscard]] bool has_a_busy_child() const { return std::ranges::any_of(rank_.children, &ChildState::is_busy); }
  [[nodiscard]] bool is_blocked() const {
    const bool keeps_writing = !is_frozen(thread_) && rank_.bytes_written_a_second >= least_rate_of_saving;
    const bool transfers = thread_.wait == Wait::network || thread_.wait == Wait::disk || thread_.wait == Wait::file;
    const bool keeps_transferring = transfers && thread_.keeps_waking;
    return thread_.wait != Wait::running && stays_put(thread_) && !keeps_writing && !keeps_transferring;
  }
  /// In a function whose name says that it is slow, it sleeps or makes one long call for a while, or goes on between
  /// short sleeps.
  [[nodiscard]] bool takes_its_time() const {
    if (!is_frozen(thread_)) return thread_.wait == Wait::sleep && !thread_.is_cycling;
    return (thread_.wait == Wait::sleep || thread_.wait == Wait::running) &&
           thread_.frozen_seconds < longest_ordinary_wait;
  }
  [[nodiscard]] bool has_a_busy_thread() const {
    return std::ranges::any_of(rank_.other_threads, [&](const ThreadState& other) {
      const bool writes = rank_.bytes_written_a_second >= least_rate_of_saving && !is_frozen(other);
      return (other.wait == Wait::running && !other.is_cycling) || writes;
    });
  }
  [[nodiscard]] bool keeps_the_gil(const ThreadState& thread) const {
    return thread.holds_gil && (is_frozen(thread) || (thread.is_cycling && stays_put(thread)));
  }
  /// A call that has not returned, or a loop that changes nothing.
  [[nodiscard]] bool gets_on() const { return !is_blocked() && !keeps_the_gil(thread_); }

  [[nodiscard]] std::optional<Holdup> paused() const {
    if (thread_.wait == Wait::debugger || calls_any(stacks_, thread_.stack, debuggers)) {
      return here(Kind::passing, "stands at a debugger's breakpoint", "Continue it, or remove the breakpoint.");
    }
    if (thread_.wait == Wait::stopped) {
      return here(Kind::blocked, "is stopped by a signal", "`kill -CONT PID` lets a stopped process go on.");
    }
    if (thread_.wait == Wait::exited) return here(Kind::deadlocked, "has exited", std::string(advice_for_an_exit));
    if (thread_.wait != Wait::input) return std::nullopt;
    return here(Kind::passing, "waits for input", "It goes on when its standard input has something to read.");
  }

  [[nodiscard]] std::optional<Holdup> gil_of_another_thread() const {
    for (const ThreadState& other : rank_.other_threads) {
      // Any running Python hands the GIL over at once, so only one call keeps it.
      if (!other.holds_gil || !is_frozen(other) || !is_frozen(thread_)) continue;
      const bool never_ends = other.wait == Wait::lock || other.frozen_seconds >= longest_ordinary_wait;
      Holdup holdup =
          here(never_ends ? Kind::deadlocked : Kind::blocked, "waits for the GIL, which another of its threads holds",
               "That call neither returns nor releases the GIL. Give it a limit, or a process of its own.");
      std::tie(holdup.place, holdup.function) = standing_place(stacks_, other.stack);
      holdup.may_end = other.wait == Wait::running && !never_ends;
      return holdup;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Holdup> exiting() const {
    // A thread that serves, polls or transfers has work of its own.
    const auto waits_for_work = [](const ThreadState& other) { return other.wait == Wait::lock && is_frozen(other); };
    if (!is_blocked() || !calls_any(stacks_, thread_.stack, "threading._shutdown") || has_a_busy_child() ||
        !std::ranges::all_of(rank_.other_threads, waits_for_work))
      return std::nullopt;
    Holdup holdup = here(Kind::blocked, "has left its main code, and waits for a thread",
                         "Its last messages may show an exception. That thread waits too, so tell it to end in a "
                         "`finally` block.");
    const auto is_own = [&](const ThreadState& other) { return own_frame_of(stacks_, other.stack) != 0; };
    if (const auto kept_by = std::ranges::find_if(rank_.other_threads, is_own); kept_by != rank_.other_threads.end())
      std::tie(holdup.place, holdup.function) = standing_place(stacks_, kept_by->stack);
    return holdup;
  }

  [[nodiscard]] std::optional<Holdup> lost_child() const {
    const bool is_loading = meaning_.cause == IdleCause::data_loading;
    const bool waits_for_children = is_loading || thread_.wait == Wait::child || thread_.wait == Wait::pipe ||
                                    passes_through(stacks_, thread_.stack, "multiprocessing.") ||
                                    only_waits_for_others(stacks_, thread_.stack);
    if (!is_blocked() || !waits_for_children) return std::nullopt;
    const bool joins_a_thread = calls_any(stacks_, thread_.stack, "threading.join");
    for (const ChildState& child : rank_.children) {
      const ThreadState& its = child.thread;
      const bool is_stuck = is_loading && !has_a_busy_child() && is_frozen(its) && is_in_own_work(stacks_, its.stack);
      const bool is_dead =
          its.wait == Wait::exited && !has_a_busy_child() && !has_a_busy_thread() && !joins_a_thread && !is_a_server();
      if (its.wait != Wait::stopped && !is_dead && !is_stuck) continue;
      // A sample may take a few seconds to fetch, but not to lock.
      const bool is_certain = !is_stuck || its.wait == Wait::lock || its.frozen_seconds >= longest_ordinary_wait;
      Holdup holdup = here(is_certain || its.wait == Wait::stopped ? Kind::deadlocked : Kind::blocked,
                           is_loading ? "waits for data" : "waits for a child process",
                           is_dead ? "Look in the job's messages and the kernel's log for why it ended, such as a "
                                     "lack of memory. A time-out on this wait makes it an error."
                           : its.wait == Wait::stopped ? formatted("`kill -CONT {}` lets it go on.", child.pid)
                                                       : "Give the worker's wait a time-out, or the loader one.");
      const std::string state = is_dead ? "has exited"
                                : its.wait == Wait::stopped
                                    ? "is stopped"
                                    : formatted("{} at {}", waiting_words(its, stacks_),
                                                standing_place(stacks_, its.stack).first.short_name());
      holdup.more = formatted(" Its {}, PID {}, {}.", is_loading ? "loader's worker" : "child", child.pid, state);
      return holdup;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Holdup> compiling() const {
    const bool has_compiler = std::ranges::any_of(rank_.children, &ChildState::is_compiler);
    if (!has_compiler && passes_through(stacks_, thread_.stack, "torch.utils.file_baton.")) {
      return here(Kind::blocked, "waits for the lock file of an extension's build",
                  "A build that was killed leaves it behind. Delete `lock` in that extension's folder of "
                  "~/.cache/torch_extensions.");
    }
    const bool is_at_rest = is_blocked() && !has_a_busy_child() && rank_.cores < most_cores_at_rest;
    const bool is_named_so = meaning_.cause == IdleCause::compiling || is_in_a_function_like("compile");
    if (!has_compiler && (!is_named_so || (is_at_rest && thread_.wait != Wait::sleep))) return std::nullopt;
    return work("compiles", "Keep the compiler's cache, and compile on all ranks at once.", FindingId::compiling);
  }

  [[nodiscard]] std::optional<Holdup> saving() const {
    const bool is_a_checkpoint = meaning_.cause == IdleCause::checkpointing || is_in_a_function_like("checkpoint ckpt");
    const bool flushes = thread_.wait == Wait::disk && thread_.frozen_seconds < longest_flush_seconds;
    const bool is_saving = is_a_checkpoint || is_in_a_function_like("save");
    const bool has_helpers =
        has_a_busy_child() || (only_waits_for_others(stacks_, thread_.stack) && has_a_busy_thread());
    // The last look may catch it at any point of its loop.
    const bool may_be_the_writer = !is_frozen(thread_) || rank_.other_threads.empty();
    const bool writes = rank_.bytes_written_a_second >= least_rate_of_saving && may_be_the_writer;
    if (!is_saving || !(gets_on() || writes || flushes || has_helpers || (is_a_checkpoint && takes_its_time())))
      return std::nullopt;
    return work("saves a checkpoint", "Save less often, from all ranks in parts, or in the background.",
                FindingId::checkpointing);
  }

  [[nodiscard]] std::optional<Holdup> evaluating() const {
    if (!is_in_a_function_like("eval valid") || !(gets_on() || takes_its_time())) return std::nullopt;
    return work("evaluates", "Share the evaluation among all ranks.");
  }

  [[nodiscard]] bool is_a_server() const {
    const auto serves = [&](const ThreadState& thread) {
      return thread.wait == Wait::connection || calls_any(stacks_, thread.stack, servers) ||
             passes_through(stacks_, thread.stack, "vllm.") || passes_through(stacks_, thread.stack, "sglang.");
    };
    // A training job may serve its metrics beside.
    const bool waits_for_work = only_waits_for_others(stacks_, thread_.stack) && !meaning_.cause;
    const bool is_named_so = is_in_a_function_like("serve") && thread_.wait != Wait::lock;
    return serves(thread_) || is_named_so ||
           (waits_for_work && (std::ranges::any_of(rank_.other_threads, serves) || is_in_a_function_like("serve")));
  }

  [[nodiscard]] std::optional<Holdup> serving() const {
    const bool handles_a_request = is_frozen(thread_) && thread_.wait != Wait::connection &&
                                   thread_.wait != Wait::events && thread_.wait != Wait::network &&
                                   thread_.wait != Wait::unknown && !only_waits_for_others(stacks_, thread_.stack);
    if (!is_a_server() || handles_a_request) return std::nullopt;
    return here(Kind::passing, "is an idle server, which waits for requests", "Nothing to fix.");
  }

  [[nodiscard]] std::optional<Holdup> loading() const {
    if (meaning_.cause != IdleCause::data_loading || !(gets_on() || has_a_busy_child())) return std::nullopt;
    return work("loads data", "Load in more processes, or make each sample cheaper to load.", FindingId::data_loading);
  }

  [[nodiscard]] std::optional<Holdup> holding_the_gil() const {
    if (!keeps_the_gil(thread_)) return std::nullopt;
    if (!is_frozen(thread_)) {
      return here(Kind::blocked, "goes round a loop that changes nothing", "Find out why its condition stays true.");
    }
    Holdup holdup = here(thread_.wait == Wait::lock ? Kind::deadlocked : Kind::blocked,
                         thread_.wait == Wait::running ? "holds the GIL in one call that does not return"
                                                       : "holds the GIL and " + waiting_words(thread_, stacks_),
                         "No other thread of it can run meanwhile, not even a watchdog. Give that call a limit.");
    holdup.may_end = thread_.wait == Wait::running && thread_.frozen_seconds < longest_ordinary_wait;
    return holdup;
  }

  [[nodiscard]] std::optional<Holdup> blocked() const {
    const bool has_busy_helpers = has_a_busy_child() || has_a_busy_thread();
    const bool may_wait_for_them = thread_.wait == Wait::child || thread_.wait == Wait::pipe ||
                                   thread_.wait == Wait::events || only_waits_for_others(stacks_, thread_.stack);
    if (!is_blocked() || (has_busy_helpers && may_wait_for_them)) return std::nullopt;
    const std::string source = lower(stacks_.frames[thread_.stack].line.source);
    const bool takes_a_semaphore = calls_any(stacks_, thread_.stack, "threading.acquire");
    const bool takes_a_lock =
        thread_.wait == Wait::lock && (takes_a_semaphore || contains(source, "acquire(") || contains(source, "lock"));
    const auto waits_too = [&](const ThreadState& other) {
      // A progress bar's thread wakes now and then, but releases nothing.
      const bool will_go_on = other.has_timeout && !passes_through(stacks_, other.stack, "tqdm.");
      return other.wait == Wait::lock && is_frozen(other) && !will_go_on;
    };
    const bool nobody_can_release = thread_.file.empty() && !thread_.has_timeout && rank_.children.empty() &&
                                    std::ranges::all_of(rank_.other_threads, waits_too);
    const bool is_overdue = thread_.loop_seconds >= longest_ordinary_wait &&
                            (takes_a_lock || meaning_.cause == IdleCause::data_loading || thread_.wait == Wait::file);
    Holdup holdup = here((takes_a_lock && nobody_can_release) || is_overdue ? Kind::deadlocked : Kind::blocked,
                         meaning_.cause == IdleCause::data_loading ? "waits for data" : waiting_words(thread_, stacks_),
                         takes_a_lock ? "Find who holds that lock: an earlier call that never released it, another "
                                        "thread, or another process."
                                      : "Find out why what it waits for does not come, and give the wait a time-out.");
    for (const ThreadState& other : rank_.other_threads) {
      if (thread_.wait != Wait::lock || !holdup.more.empty() || !is_frozen(other) ||
          !is_in_own_work(stacks_, other.stack))
        continue;
      holdup.more = formatted(" Another of its threads {} at {}.", waiting_words(other, stacks_),
                              standing_place(stacks_, other.stack).first.short_name());
    }
    return holdup;
  }

  const WatchedRank& rank_;
  const ThreadState& thread_;
  const Stacks& stacks_;
  const StackMeaning meaning_;
};

}  // namespace

Holdup holdup_of(const WatchedRank& rank) { return Explainer(rank).holdup(); }

}  // namespace gpufacts
