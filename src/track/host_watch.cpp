#include "track/host_watch.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "os/process_tree.hpp"
#include "python/source.hpp"
#include "track/line_watch.hpp"

namespace gpufacts::track {
namespace {

constexpr double seconds_between_looks = 0.5;
constexpr int lines_between_looks = 5;
/// When there are this many, neighbours merge.
constexpr std::size_t most_host_intervals = 4096;
/// The driver starts such threads in each process that uses CUDA, and a fork has none of them.
constexpr std::string_view cuda_thread = "cuda";
constexpr std::string_view pytorch_worker = "pt_data_worker";
constexpr auto compilers =
    std::to_array<std::string_view>({"ptxas", "cicc", "nvcc", "cc1", "cc1plus", "nvlink", "ninja"});
/// One that is caught before its first tick has still run.
constexpr double least_compiler_seconds = 0.01;
/// A program may import for minutes before it starts CUDA, and then should not go unnoticed for long.
constexpr double longest_seconds_between_checks = 2;

using Members = std::map<std::int64_t, ProcessTree::Member>;

class Observer {
 public:
  HostInterval look(double start, double end) {
    const Members before = std::exchange(members_, tree_.read());
    std::erase_if(cuda_users_, [&](std::int64_t pid) { return !members_.contains(pid); });
    const bool checks_all = end >= next_check_;
    if (checks_all) next_check_ = end + longest_seconds_between_checks;
    HostInterval interval{.start = start, .end = end};
    for (const auto& [pid, member] : members_) {
      const auto earlier = before.find(pid);
      const ProcessTree::Member last = earlier != before.end() ? earlier->second : ProcessTree::Member();
      const double cpu = std::max(0.0, member.cpu_seconds - last.cpu_seconds);
      const bool is_due = cpu > 0 && (checks_all || cuda_users_.empty()) && !cuda_users_.contains(pid);
      if (is_due && ProcessTree::has_thread_named(pid, cuda_thread)) cuda_users_.insert(pid);

      if (member.waits_for_disk) interval.disk_wait_seconds += interval.seconds();
      interval.bytes_read += std::max(0.0, member.bytes_read - last.bytes_read);
      if (std::ranges::count(compilers, member.name) > 0) {
        interval.compiler_cpu += std::max(cpu, least_compiler_seconds);
      } else if (is_worker(pid)) {
        interval.worker_cpu += cpu;
        const bool has_sent = member.bytes_written > last.bytes_written;
        if (cpu > 0 || has_sent || member.waits_for_disk) interval.worker_seconds += interval.seconds();
      } else {
        interval.main_cpu += cpu;
        interval.bytes_written += std::max(0.0, member.bytes_written - last.bytes_written);
      }
    }
    has_seen_cuda_ |= !cuda_users_.empty();
    return interval;
  }

  [[nodiscard]] bool has_seen_cuda() const { return has_seen_cuda_; }

  /// Those that use CUDA or, until one has, all but the workers.
  [[nodiscard]] std::set<std::int64_t> main_processes() const {
    std::set<std::int64_t> pids = cuda_users_;
    for (const auto& [pid, member] : members_) {
      if (!has_seen_cuda_ && !is_worker(pid)) pids.insert(pid);
    }
    return pids;
  }

 private:
  /// It uses no CUDA, and either an ancestor does or it is a copy of its parent.
  [[nodiscard]] bool is_worker(std::int64_t pid) const {
    if (cuda_users_.contains(pid)) return false;
    const ProcessTree::Member& member = members_.at(pid);
    if (member.name == pytorch_worker) return true;
    auto ancestor = members_.find(member.parent);
    if (ancestor != members_.end() && ancestor->second.name == member.name) return true;
    for (std::size_t depth = 0; ancestor != members_.end() && depth < members_.size(); ++depth) {
      if (cuda_users_.contains(ancestor->first)) return true;
      ancestor = members_.find(ancestor->second.parent);
    }
    return false;
  }

  ProcessTree tree_;
  Members members_;
  std::set<std::int64_t> cuda_users_;
  bool has_seen_cuda_ = false;
  double next_check_ = 0;
};

void append(std::vector<HostInterval>& intervals, const HostInterval& interval, double shortest_seconds) {
  if (intervals.empty() || intervals.back().seconds() >= shortest_seconds) return intervals.push_back(interval);
  intervals.back().add(interval);
  intervals.back().end = interval.end;
}

void watch(double start, Shared<HostUse>& shared, Heartbeat& heartbeat) {
  shared.update([cores = ProcessTree::usable_cores()](HostUse& use) { use.cores = cores; });
  Observer observer;
  LineWatch lines;
  double shortest_seconds = 0;
  for (double last = 0;; heartbeat.beat()) {
    for (int turn = 0; turn < lines_between_looks; ++turn) {
      lines.look();
      shared.update([&](HostUse& use) { use.last_line = lines.last_line(); });
      std::this_thread::sleep_until(deadline_in(seconds_between_looks / lines_between_looks));
    }
    const double now = steady_seconds() - start;
    const HostInterval interval = observer.look(std::exchange(last, now), now);
    lines.follow(observer.main_processes());
    shared.update([&](HostUse& use) {
      use.has_cuda_process = observer.has_seen_cuda();
      if (use.intervals.size() == most_host_intervals) {
        shortest_seconds = 2 * now / most_host_intervals;
        for (const HostInterval& old : std::exchange(use.intervals, {})) append(use.intervals, old, shortest_seconds);
      }
      append(use.intervals, interval, shortest_seconds);
    });
  }
}

}  // namespace

HostWatch::HostWatch(double start)
    : worker_("host", never, [start, use = use_](Heartbeat& heartbeat) { watch(start, *use, heartbeat); }) {}

HostUse HostWatch::finish() {
  worker_.heartbeat().cancel();
  HostUse use = use_->copy();
  if (use.last_line) use.last_line->source = python::Sources().line(use.last_line->file, use.last_line->line);
  return use;
}

}  // namespace gpufacts::track
