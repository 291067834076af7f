#include "model/profile.hpp"

namespace gpufacts {
namespace {

struct Names {
  std::string_view id;
  std::string_view label;
};

constexpr auto class_names = std::to_array<Names>({
    {"matmul", "Matrix products"},
    {"convolution", "Convolutions"},
    {"attention", "Attention"},
    {"elementwise", "Elementwise"},
    {"reduction", "Normalisation and reduction"},
    {"optimizer", "Optimiser"},
    {"communication", "Communication"},
    {"copy", "Copies"},
    {"other", "Other"},
});

constexpr auto cause_names = std::to_array<Names>({
    {"data_loading", "Data loading"},
    {"checkpointing", "Checkpointing"},
    {"compiling", "Compiling"},
    {"synchronizing", "Synchronising"},
    {"launching", "Launching"},
    {"allocating", "Allocating and freeing"},
    {"other_gpu", "Waiting for other work"},
    {"host_work", "Other host work"},
    {"tracing", "Tracing itself, at most"},
});

}  // namespace

std::string_view id_of(KernelClass kind) { return class_names.at(static_cast<std::size_t>(kind)).id; }
std::string_view label_of(KernelClass kind) { return class_names.at(static_cast<std::size_t>(kind)).label; }
std::string_view id_of(IdleCause cause) { return cause_names.at(static_cast<std::size_t>(cause)).id; }
std::string_view label_of(IdleCause cause) { return cause_names.at(static_cast<std::size_t>(cause)).label; }

std::string_view label_of_id(std::string_view id) {
  if (const auto* kind = std::ranges::find(class_names, id, &Names::id); kind != class_names.end()) return kind->label;
  const auto* cause = std::ranges::find(cause_names, id, &Names::id);
  return cause != cause_names.end() ? cause->label : id;
}

double Phase::idle_share() const {
  double share = 0;
  for (const IdleUse& use : idle) share += use.share;
  return std::min(share, 1.0);
}

bool Phase::has_optimizer() const {
  return std::ranges::any_of(kernels,
                             [](const KernelUse& use) { return use.kind.kernel_class == KernelClass::optimizer; });
}

double Phase::kernel_seconds() const {
  double seconds = 0;
  for (const OperatorUse& use : operators) seconds += use.seconds;
  return seconds;
}

const TracedProcess* Profile::process_on(std::int64_t gpu) const {
  const auto found = std::ranges::find(processes, gpu, &TracedProcess::gpu);
  return found != processes.end() ? &*found : nullptr;
}

double Profile::traced_seconds() const {
  double longest = 0;
  for (const TracedProcess& process : processes) longest = std::max(longest, process.whole.traced_seconds);
  return longest;
}

}  // namespace gpufacts
