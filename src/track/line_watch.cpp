#include "track/line_watch.hpp"

#include <bit>
#include <utility>

#include "catalog/python_functions.hpp"
#include "os/files.hpp"

namespace gpufacts::track {
namespace {

constexpr std::size_t most_watched_processes = 16;
constexpr std::size_t most_watched_threads = 64;
/// At each look, so that about the last second counts.
constexpr double movement_decay = 0.9;

std::optional<python::Frame> users_frame_in(const std::vector<python::Frame>& stack) {
  const auto frame = std::find_if(stack.rbegin(), stack.rend(),
                                  [](const python::Frame& one) { return catalog::is_users_file(one.code->file); });
  return frame != stack.rend() ? std::optional(*frame) : std::nullopt;
}

}  // namespace

void LineWatch::follow(const std::set<std::int64_t>& pids) {
  const auto is_gone = [&](const auto& entry) { return !pids.contains(entry.first); };
  std::erase_if(processes_, is_gone);
  std::erase_if(misses_, is_gone);
  // A command that has outlived that process from one call to the next did not die with it.
  const bool is_outlived = !pids.empty() && !pids.contains(last_pid_);
  if (std::exchange(is_outlived_, is_outlived) && is_outlived) last_line_.reset();
  for (const std::int64_t pid : pids) {
    if (processes_.contains(pid) || processes_.size() == most_watched_processes) continue;
    // A shell may yet become a Python, but each search waits twice as long as the last.
    if (!std::has_single_bit(++misses_[pid])) continue;
    const Reading<python::Runtime> runtime = python::find_runtime(pid);
    const std::string folder = read_link("/proc/" + std::to_string(pid) + "/cwd").value_or("");
    if (runtime) processes_.emplace(pid, Process{.reader = {*runtime, folder}});
  }
}

void LineWatch::look_at(Process& process) {
  std::vector<python::Thread> threads = process.reader.threads();
  std::ranges::reverse(threads);
  threads.resize(std::min(threads.size(), most_watched_threads));
  const auto before = std::exchange(process.threads, {});
  for (const python::Thread& thread : threads) {
    std::optional<std::vector<python::Frame>> stack = process.reader.stack_of(thread);
    const auto earlier = std::ranges::find(before, thread.state, [](const auto& seen) { return seen.first; });
    // A stack that cannot be read whole has changed too fast.
    const bool has_moved = earlier != before.end() && stack != earlier->second.stack;
    if (!stack && earlier != before.end()) stack = earlier->second.stack;
    if (!stack || !users_frame_in(*stack)) continue;
    const double movement =
        (earlier != before.end() ? movement_decay * earlier->second.movement : 0) + (has_moved ? 1 : 0);
    process.threads.emplace_back(thread.state, SeenThread{.stack = std::move(*stack), .movement = movement});
  }
}

void LineWatch::look() {
  const auto merit = [](const SeenThread& thread) {
    const bool waits_for_a_thread = thread.stack.back().code->file.ends_with("/threading.py");
    return std::pair(!waits_for_a_thread, thread.movement);
  };
  const SeenThread* best = nullptr;
  for (auto& [pid, process] : processes_) {
    look_at(process);
    for (const auto& [state, thread] : process.threads) {
      if (best != nullptr && merit(thread) <= merit(*best)) continue;
      best = &thread;
      last_pid_ = pid;
    }
  }
  if (const auto frame = best != nullptr ? users_frame_in(best->stack) : std::nullopt) {
    last_line_ = Place{{.file = frame->code->file, .line = frame->line}};
  }
}

}  // namespace gpufacts::track
