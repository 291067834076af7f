// The library that `profile` has the CUDA driver load into a command. Nothing in it is ever destroyed, since CUPTI and
// our threads go on while the program's static objects end.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>

#include "base/text.hpp"
#include "inject/nvtx.hpp"
#include "inject/stack_sampler.hpp"
#include "os/threads.hpp"

namespace gpufacts::inject {
namespace {

/// About the most that a crash loses, beside the kernels that were still queued.
constexpr double seconds_between_deliveries = 0.1;
constexpr double longest_goodbye_seconds = 1;
/// Only to send what is ready, while a switch or a flush is overdue.
constexpr double shortest_exchange_seconds = 0.001;
constexpr double seconds_to_wait_for_the_gate = 0.05;

Channel* channel = nullptr;
/// Set once `channel` is, for threads that the driver's start does not hold back.
std::atomic<bool> has_started{false};
KernelTracing* tracing = nullptr;
Labeller* labeller = nullptr;

const Library& cupti_library() {
  static const auto* library = new Library(cupti::find_library());
  return *library;
}

/// NVTX may need it before the driver starts.
Gate& gate() {
  static auto* const the_gate = new Gate;
  return *the_gate;
}

std::string own_path() {
  Dl_info own{};
  return dladdr(reinterpret_cast<void*>(&own_path), &own) != 0 ? own.dli_fname : "";
}

std::string socket_path() {
  const std::string file = own_path();
  return file.substr(0, file.rfind('/') + 1).append(protocol::socket_name);
}

void serve() {
  protocol::Mode mode = protocol::Mode::labelling;
  bool is_overdue = true;
  while (channel->is_open()) {
    const double seconds = is_overdue ? shortest_exchange_seconds : seconds_between_deliveries;
    mode = channel->exchange(deadline_in(seconds)).value_or(mode);
    const bool has_switched = tracing->switch_to(mode, deadline_in(seconds_to_wait_for_the_gate));
    const bool has_delivered = tracing->deliver(deadline_in(has_switched ? seconds_to_wait_for_the_gate : 0));
    is_overdue = !has_switched || !has_delivered;
  }
  // gpufacts has gone, and the program goes on at full speed.
  while (!tracing->switch_to(protocol::Mode::counting, deadline_in(seconds_to_wait_for_the_gate))) {
    tracing->deliver(deadline_in(0));
  }
  tracing->step_aside(true);
}

void say_goodbye() try {
  // A forked child has none of our threads, and may have their locks held.
  if (!has_started) return;
  tracing->finish();
  channel->drain(deadline_in(longest_goodbye_seconds));
} catch (const std::exception&) {
  // The program's exit status is not ours to change.
}

void add_region(std::string_view name, double start, double end, int is_timed_on_gpu) {
  if (!has_started || !channel->is_open()) return;
  const auto nanoseconds = [](double seconds) { return static_cast<std::int64_t>(1e9 * seconds); };
  Lines lines;
  lines.begin("region").add("time", nanoseconds(start)).add("span", nanoseconds(end - start));
  lines.add("on_gpu", is_timed_on_gpu).end_with(name);
  channel->post_records(lines);
}

std::optional<std::int64_t> number_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? parse_integer(value) : std::nullopt;
}

void say_hello() {
  Lines hello;
  hello.begin("process").add("pid", getpid());
  // As torchrun, Open MPI, other MPIs and Slurm set it. The innermost launcher is the first.
  for (const char* variable : {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    const std::optional<std::int64_t> rank = number_in(variable);
    if (!rank) continue;
    hello.add("rank", *rank);
    break;
  }
  hello.add("blocking", number_in("CUDA_LAUNCH_BLOCKING").value_or(0)).end();
  channel->post(hello);
}

void start() {
  channel = new Channel(socket_path());
  if (!channel->is_open()) return;
  say_hello();
  auto* stacks = new PythonStacks(*channel);
  labeller = new Labeller(*stacks, *channel);
  tracing = new KernelTracing(cupti_library(), gate(), *channel, *labeller);
  const char* nvtx_library = std::getenv(protocol::nvtx_hook);
  if (!tracing->start(nvtx_library != nullptr && nvtx_library == own_path())) {
    channel->drain(deadline_in(longest_goodbye_seconds));
    return channel->close();
  }
  pthread_atfork(nullptr, nullptr, [] {
    has_started = false;
    gate().remove();
    labeller->switch_to(false);
    channel->close();
  });
  // After CUPTI's own, so that ours runs first.
  std::atexit(say_goodbye);
  has_started = true;
  start_detached("gpufacts-trace", serve);
  start_stack_sampler(*stacks, *tracing, *channel);
}

}  // namespace
}  // namespace gpufacts::inject

/// The driver calls it during cuInit.
extern "C" int InitializeInjection() try {
  if (gpufacts::inject::channel == nullptr) gpufacts::inject::start();
  return 1;
} catch (const std::exception&) {
  return 1;
}

/// NVTX calls it at a library's first range, and CUPTI does the work.
extern "C" int InitializeInjectionNvtx2(void* get_export_table) try {
  return gpufacts::inject::connect_nvtx(get_export_table, gpufacts::inject::cupti_library(), gpufacts::inject::gate());
} catch (const std::exception&) {
  return 0;
}

/// A tracker in the program calls it for each of its regions.
extern "C" int gpufacts_tracer_add_region(const char* name, double start, double end, int is_timed_on_gpu) try {
  gpufacts::inject::add_region(name, start, end, is_timed_on_gpu);
  return 0;
} catch (const std::exception&) {
  return 1;
}
