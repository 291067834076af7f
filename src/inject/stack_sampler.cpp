#include "inject/stack_sampler.hpp"

#include <random>
#include <thread>

#include "base/text.hpp"
#include "os/threads.hpp"

namespace gpufacts::inject {
namespace {

/// While kernels are timed, each sample tells whether the GPU idles at its line.
constexpr double seconds_between_timed_samples = 0.005;
constexpr double seconds_between_other_samples = 0.02;
/// A thread that sleeps on is looked at ever less often, so that hundreds of idle processes do not fill the host's
/// cores. About this share of its sleep then goes to the line that follows.
constexpr double interval_for_a_second_of_rest = 0.02;
constexpr double longest_seconds_between_samples = 0.1;
constexpr std::int64_t nanoseconds_between_looks_at_all_threads = 100'000'000;
constexpr int looks_at_another_thread = 3;
/// Each search for a Python waits twice as long as the last.
constexpr double first_seconds_between_searches = 0.25;

/// The rest are kept for the stacks of launches.
constexpr std::uint32_t most_sampled_frames = protocol::most_frames * 3 / 4;

bool is_installed(const python::Frame& frame) {
  const std::string& file = frame.code->file;
  return file.starts_with('<') || contains(file, "/lib/python3") || contains(file, "-packages/");
}

class StackSampler {
 public:
  StackSampler(PythonStacks& stacks, const KernelTracing& tracing, Channel& channel)
      : stacks_(stacks), tracing_(tracing), channel_(channel) {}

  void run() {
    for (double seconds = first_seconds_between_searches; !stacks_.find_python() && channel_.is_open(); seconds *= 2) {
      std::this_thread::sleep_until(deadline_in(seconds));
    }
    reader_ = stacks_.new_reader();
    // Uneven intervals cannot fall in step with the program.
    std::minstd_rand random;
    std::uniform_real_distribution<double> jitter(0.5, 1.5);
    while (reader_ && channel_.is_open()) {
      sample();
      const double usual = tracing_.is_timing() ? seconds_between_timed_samples : seconds_between_other_samples;
      const double rest = 1e-9 * static_cast<double>(steady_nanoseconds() - last_movement_);
      const double interval = std::clamp(interval_for_a_second_of_rest * rest, usual, longest_seconds_between_samples);
      std::this_thread::sleep_until(deadline_in(interval * jitter(random)));
    }
  }

 private:
  using Launchers = std::map<pthread_t, CallLog::Launcher>;
  struct OtherThread {
    std::optional<std::vector<python::RawFrame>> frames;
    std::uint32_t stack = 0;
  };

  /// First the one that launches most, then the one that started CUDA, then the oldest.
  [[nodiscard]] std::vector<python::Thread> likeliest_feeders(const Launchers& launchers) const {
    const auto merit = [&](const python::Thread& thread) {
      const auto launcher = launchers.find(thread.id);
      return launcher != launchers.end() ? launcher->second.launches : thread.id == starting_thread_ ? 0 : -1;
    };
    std::vector<python::Thread> threads = reader_->threads();
    std::ranges::reverse(threads);
    std::ranges::stable_sort(threads, std::greater(), merit);
    return threads;
  }

  std::uint32_t id_of(std::span<const python::Frame> stack) {
    // Importing and compiling recurse in countless ways, and where in them a thread is tells nothing.
    const auto last = std::ranges::find_if(stack, [](const python::Frame& frame) {
      return frame.code->file.starts_with("<frozen importlib") ||
             frame.code->file.ends_with("/torch/_dynamo/convert_frame.py");
    });
    // A script may do all its work as it is imported.
    const bool is_cut = last != stack.end() && std::all_of(last, stack.end(), is_installed);
    return stacks_.id_of(is_cut ? std::span(stack.begin(), last + 1) : stack, most_sampled_frames);
  }

  /// Since the last call, if that was for the same thread.
  std::optional<std::int64_t> cpu_nanoseconds(clockid_t clock) {
    timespec time{};
    if (clock_gettime(clock, &time) != 0) return std::nullopt;
    const std::int64_t total = time.tv_sec * 1'000'000'000 + time.tv_nsec;
    const std::int64_t more = total - std::exchange(last_cpu_nanoseconds_, total);
    return std::exchange(last_cpu_clock_, clock) == clock ? std::optional(more) : std::nullopt;
  }

  void sample() {
    const Launchers launchers = tracing_.log().launchers();
    const std::vector<python::Thread> threads = likeliest_feeders(launchers);
    const std::int64_t now = steady_nanoseconds();
    // A thread without Python may be the one that launches.
    double launches = 0;
    for (const auto& [id, launcher] : launchers) launches += launcher.launches;
    if (std::exchange(last_launches_, launches) != launches) last_movement_ = now;
    Lines lines;
    for (const python::Thread& thread : threads) {
      const std::optional<std::vector<python::Frame>> stack = reader_->stack_of(thread);
      if (!stack) {
        last_movement_ = now;
        break;
      }
      if (stack->empty()) continue;
      const std::uint32_t id = id_of(*stack);
      lines.begin("sample").add("time", now).add("stack", id);
      const auto launcher = launchers.find(thread.id);
      const auto cpu = launcher != launchers.end() ? cpu_nanoseconds(launcher->second.cpu_clock) : std::nullopt;
      if (cpu) lines.add("cpu", *cpu);
      lines.end();
      if (std::exchange(last_stack_, id) != id || cpu > 0) last_movement_ = now;
      if (now >= next_look_at_all_) sample_others(threads, thread, now, lines);
      break;
    }
    channel_.post_records(lines);
  }

  /// A thread whose instruction has moved since the last look has held the GIL meanwhile.
  void sample_others(const std::vector<python::Thread>& threads, const python::Thread& feeder, std::int64_t now,
                     Lines& lines) {
    next_look_at_all_ = now + nanoseconds_between_looks_at_all_threads;
    auto before = std::exchange(others_, {});
    for (const python::Thread& thread : threads) {
      if (thread.state == feeder.state) continue;
      const bool is_new = !before.contains(thread.state);
      OtherThread& other = others_[thread.state] = std::move(before[thread.state]);
      // A short loop is often at the same instruction again, so one look is not enough.
      bool has_moved = false;
      for (int look = 0; look < looks_at_another_thread && !has_moved; ++look) {
        const auto frames = reader_->read_frames(thread);
        has_moved = std::exchange(other.frames, frames) != frames;
      }
      if (is_new || !has_moved) continue;
      last_movement_ = now;
      // One that changes too fast to be read is most likely where it was.
      if (const auto stack = reader_->stack_of(thread)) other.stack = stack->empty() ? 0 : id_of(*stack);
      if (other.stack != 0) lines.begin("sample").add("time", now).add("stack", other.stack).add("other", 1).end();
    }
  }

  PythonStacks& stacks_;
  const KernelTracing& tracing_;
  Channel& channel_;
  const pthread_t starting_thread_ = pthread_self();
  std::optional<python::StackReader> reader_;
  clockid_t last_cpu_clock_ = 0;
  std::int64_t last_cpu_nanoseconds_ = 0;
  std::int64_t next_look_at_all_ = 0;
  std::uint32_t last_stack_ = 0;
  double last_launches_ = 0;
  /// When a thread was last seen to run, to launch, or at another line.
  std::int64_t last_movement_ = steady_nanoseconds();
  std::map<Address, OtherThread> others_;
};

}  // namespace

void start_stack_sampler(PythonStacks& stacks, const KernelTracing& tracing, Channel& channel) {
  start_detached("gpufacts-stacks", [sampler = new StackSampler(stacks, tracing, channel)] { sampler->run(); });
}

}  // namespace gpufacts::inject
