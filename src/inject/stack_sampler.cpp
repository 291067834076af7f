#include "inject/stack_sampler.hpp"

#include <unistd.h>

#include <random>
#include <thread>

#include "inject/stack_reader.hpp"
#include "os/threads.hpp"

namespace gpufacts::inject {
namespace {

using python::api;
using python::Object;
using python::Owned;

constexpr double seconds_between_traced_stacks = 0.01;
/// In a pause, stacks only have to explain long stalls.
constexpr double seconds_between_other_stacks = 0.04;
constexpr double seconds_between_watches = 0.25;

constexpr const char* hooks_source =
#include "hooks.py.inc"
    ;

class StackSampler {
 public:
  StackSampler(KernelTracing& tracing, Channel& channel) : tracing_(tracing), channel_(channel) { instance = this; }

  void run() {
    // Uneven intervals cannot fall in step with the program.
    std::minstd_rand random;
    std::uniform_real_distribution<double> jitter(0.5, 1.5);
    while (channel_.is_open() && sample()) {
      const double interval = tracing_.is_on() ? seconds_between_traced_stacks : seconds_between_other_stacks;
      std::this_thread::sleep_until(deadline_in(interval * jitter(random)));
    }
  }

 private:
  /// Python ends a thread that asks for the GIL during its shutdown, so nothing here may be noexcept.
  bool sample() {
    const std::lock_guard lock(sampling_);
    if (is_stopped_ || api().Py_IsInitialized() == 0) return false;
    const std::map<pthread_t, double> launchers = tracing_.launchers();
    const int state = api().PyGILState_Ensure();
    bool has_worked = false;
    try {
      has_worked = sample_with_gil(launchers);
    } catch (const std::exception&) {
      // Out of memory. The GIL must go back all the same.
    }
    api().PyErr_Clear();
    api().PyGILState_Release(state);
    if (!has_worked) channel_.post_trouble(protocol::Trouble::no_stacks, "its interpreter would not run our hooks");
    return has_worked;
  }

  bool sample_with_gil(const std::map<pthread_t, double>& launchers) {
    if (!reader_ && !install_hooks()) return false;
    if (steady_seconds() >= next_watch_) {
      const Owned nothing(api().PyObject_CallObject(watch_, nullptr));
      api().PyErr_Clear();
      next_watch_ = steady_seconds() + seconds_between_watches;
    }
    reader_->post_stack(launchers);
    return true;
  }

  bool install_hooks() {
    static std::array<python::MethodDefinition, 3> methods{{
        {"stop_sampling", without_gil<&StackSampler::stop>, python::takes_no_arguments, nullptr},
        {"step_aside", without_gil<&StackSampler::step_aside>, python::takes_no_arguments, nullptr},
        {"abandon", without_gil<&StackSampler::abandon>, python::takes_no_arguments, nullptr},
    }};
    Object* names = api().PyDict_New();  // kept for good
    if (names == nullptr) return false;
    api().PyDict_SetItemString(names, "__builtins__", api().PyEval_GetBuiltins());
    for (python::MethodDefinition& method : methods) {
      const Owned function(api().PyCFunction_NewEx(&method, nullptr, nullptr));
      if (function) api().PyDict_SetItemString(names, method.name, function.get());
    }
    const Owned code(api().Py_CompileString(hooks_source, "<gpufacts>", python::file_input));
    if (!code || !Owned(api().PyEval_EvalCode(code.get(), names, names))) return false;
    watch_ = api().PyDict_GetItemString(names, "watch");
    reader_.emplace(channel_, starting_thread_);
    return true;
  }

  template <void (StackSampler::*Action)()>
  static Object* without_gil(Object*, Object*) {
    // A forked child has the hooks, but none of our threads, and may have their locks held.
    if (getpid() == instance->pid_) {
      void* thread = api().PyEval_SaveThread();
      (instance->*Action)();
      api().PyEval_RestoreThread(thread);
    }
    return api().PyBool_FromLong(1);
  }

  /// Once it returns, our thread never asks for the GIL again.
  void stop() {
    is_stopped_ = true;
    const std::lock_guard lock(sampling_);
  }
  void step_aside() { tracing_.step_aside(); }
  void abandon() { tracing_.abandon(); }

  static inline StackSampler* instance = nullptr;
  KernelTracing& tracing_;
  Channel& channel_;
  const pid_t pid_ = getpid();
  const pthread_t starting_thread_ = pthread_self();
  std::mutex sampling_;
  std::atomic<bool> is_stopped_{false};
  std::optional<StackReader> reader_;
  Object* watch_ = nullptr;
  double next_watch_ = 0;
};

}  // namespace

void start_stack_sampler(KernelTracing& tracing, Channel& channel) {
  if (api().Py_IsInitialized == nullptr || api().none == nullptr || api().Py_IsInitialized() == 0) return;
  if (std::string_view(api().Py_GetVersion()).find("free-threading") != std::string_view::npos) {
    return channel.post_trouble(protocol::Trouble::no_stacks, "without a GIL its stacks cannot be read safely");
  }
  start_detached([sampler = new StackSampler(tracing, channel)] {
    name_calling_thread("gpufacts-stacks");
    sampler->run();
  });
}

}  // namespace gpufacts::inject
