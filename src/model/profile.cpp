#include "model/profile.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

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

std::string Place::short_name() const { return file.empty() ? "" : formatted("{}:{}", base_name(file), line); }

double RegionUse::median_seconds() const {
  std::vector<double> all;
  for (const TimeSpan& span : newest) all.push_back(span.seconds());
  std::sort(all.begin(), all.end());
  return (all.at((all.size() - 1) / 2) + all.at(all.size() / 2)) / 2;
}

double GpuProfile::idle_share() const {
  double share = 0;
  for (const IdleUse& use : idle) share += use.share;
  return std::min(share, 1.0);
}

const GpuProfile* Profile::gpu(std::int64_t index) const {
  const auto found = std::ranges::find(gpus, index, &GpuProfile::index);
  return found != gpus.end() ? &*found : nullptr;
}

double Profile::traced_seconds() const {
  double longest = 0;
  for (const GpuProfile& gpu : gpus) longest = std::max(longest, gpu.traced_seconds);
  return longest;
}

}  // namespace gpufacts
