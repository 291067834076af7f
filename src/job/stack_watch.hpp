#pragma once

#include <set>

#include "catalog/python_functions.hpp"
#include "model/job.hpp"
#include "os/thread_wait.hpp"
#include "python/stack_reader.hpp"

namespace gpufacts::job {

/// For how long something has not changed. Times are steady seconds.
class Stillness {
 public:
  void see(std::size_t fingerprint, double now);
  void describe(ThreadState& state) const;
  [[nodiscard]] double seconds() const { return now_ - since_; }

 private:
  std::optional<std::size_t> fingerprint_;
  double since_ = 0;
  double now_ = 0;
  double longest_earlier_ = 0;
};

/// Follows every thread of one process's Python, from outside.
class StackWatch {
 public:
  /// What a thread was doing early in a freeze.
  struct EarlyWait {
    ThreadWait wait{};
    bool holds_gil = false;
    std::optional<double> run_seconds{};
  };

  struct SeenThread {
    python::Thread thread;
    /// The last one that could be read.
    StackId stack = 0;
    /// Its innermost frame in the user's own code, or 0.
    StackId own_frame = 0;
    /// How often its stack has changed of late.
    double movement = 0;
    std::map<StackId, StackTime> times{};

    Stillness stillness{};
    std::optional<EarlyWait> early_wait{};
    std::vector<python::RawFrame> frames{};
    // Since it came to the lines that it stays at.
    double loop_start = 0;
    std::set<StackId> loop_lines{};
    std::set<std::size_t> loop_states{};
    int looks_in_loop = 0;
  };

  StackWatch(std::int64_t pid, const python::Runtime& runtime);

  void look(double now);
  /// From the oldest to the newest.
  [[nodiscard]] const std::vector<SeenThread>& threads() const { return threads_; }
  /// A process may still hang once its Python has ended.
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// Their lines have no source.
  [[nodiscard]] const Stacks& stacks() const { return stacks_; }
  /// With what the kernel says of it now.
  [[nodiscard]] ThreadState state_of(const SeenThread& seen) const;
  /// The number that torch.multiprocessing.spawn gave the process.
  std::optional<std::int64_t> spawned_as();

 private:
  StackId id_of(const std::vector<python::Frame>& stack);
  [[nodiscard]] std::optional<std::int64_t> our_number_of(const SeenThread& seen) const;
  void note_early_wait(SeenThread& seen) const;
  void look_at(SeenThread& seen, bool is_alone, double now);
  void follow_loop(SeenThread& seen, std::size_t fingerprint, double now) const;

  std::int64_t pid_;
  python::StackReader reader_;
  Stacks stacks_;
  std::map<std::tuple<StackId, std::shared_ptr<const python::Code>, std::int64_t>, StackId> ids_;
  std::vector<SeenThread> threads_;
  std::optional<double> last_look_;
  bool has_ended_ = false;
};

/// Of a process without Python, or whose stacks may not be read: its first thread, by the kernel's account alone.
ThreadState state_without_stack(std::int64_t pid, const Stillness& turns);

}  // namespace gpufacts::job
