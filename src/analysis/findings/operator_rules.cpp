// The largest single cost: an operator with a known cheaper form, a kernel of the user's own, or one with no known fix.
#include <cmath>

#include "analysis/findings/groups.hpp"
#include "analysis/findings/rules.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts::findings {
namespace {

/// One operator at one line must take this share of the time to be a cause by itself.
constexpr double least_share_of_an_operator = 0.18;
/// With this share of the time, the GPU's readings are mostly one kernel's.
constexpr double least_share_for_readings = 0.5;
/// A kernel that keeps no unit this busy is waiting for something.
constexpr double least_use_of_a_unit = 0.3;
/// Scattered accesses and small tiles waste bandwidth, so a slow kernel can show more use of it.
constexpr double least_use_of_memory = 0.45;
/// The readings miss integer work and shared memory, so no more than this is promised.
constexpr double largest_gain_of_tuning = 0.9;
constexpr double least_use_of_tensor_cores = 0.03;
/// Fewer threads on each SM than this cannot hide any latency.
constexpr double least_threads_for_an_sm = 256;
constexpr std::int64_t warp_size = 32;
/// An SM that finishes a block more often than this is mostly starting them.
constexpr double shortest_block_seconds = 0.15e-6;
/// In bytes a second. Launches alone move less.
constexpr double least_rate_of_migration = 1e9;
constexpr double most_fill_of_a_small_grid = 0.4;
/// A shorter kernel mostly starts and ends.
constexpr double longest_short_kernel_seconds = 10e-6;
/// More calls of one kernel in a step than any model has layers.
constexpr double least_calls_of_a_loop = 256;

/// From here the GPU is well used.
constexpr double least_fast_products = 0.55;
/// Products of a few rows wait for memory, whatever their kernels are called.
constexpr double least_tensor_activity = 0.35;
constexpr double least_memory_activity = 0.55;
/// A GPU that often waits gets no verdict on its work.
constexpr double most_idle_for_a_verdict = 0.2;

struct CheaperForm {
  /// Operators' names, or parts of kernels' names, joined by blanks.
  std::string_view operators;
  std::string_view kernels;
  /// The share of its time that the other form saves.
  double gain;
  std::string_view advice;
  std::size_t least_sizes = 1;
};
constexpr auto cheaper_forms = std::to_array<CheaperForm>({
    {"", "indexing_backward_kernel", 0.85,
     "This sorts the indices and adds repeated ones in turn. Use torch.index_select or index_add_, which add "
     "atomically, "
     "and leave deterministic algorithms off."},
    {"cat", "CatArrayBatchedCopy", 0.9,
     "Each concatenation copies all that came before. Allocate the whole tensor once and write into it, or join the "
     "pieces once at the end.",
     5},
    {"sort", "DeviceRadixSort DeviceSegmentedRadixSort radixSortKV", 0.75,
     "If only the largest few or a threshold are needed, use topk or a partition in place of a full sort."},
    {"", "bluestein", 0.65,
     "The transform's length has a large prime factor, which takes a slow algorithm. Pad it to a product of 2, 3, 5 "
     "and 7 (scipy.fft.next_fast_len)."},
    {"copy_", "", 0.85,
     "This only copies or casts a tensor. Keep it in the type and order in which it is used, and use expand or "
     "broadcasting in place of repeat."},
});

bool has_form(const OperatorUse& use, const CheaperForm& form) {
  if (kernel_of(use).crosses_pcie()) return false;
  return is_among(use.name, form.operators) ||
         std::ranges::any_of(split(form.kernels, ' '), [&](std::string_view part) {
           return !part.empty() && contains(kernel_of(use).name, part);
         });
}

/// With all its sizes and both directions, at the line where it takes longest.
Operators largest_at_one_line(const Case& subject, const std::function<bool(const OperatorUse&)>& belongs) {
  using Key = std::pair<Place, std::string>;
  std::map<Key, double> seconds;
  const Operators all(subject, belongs);
  for (const OperatorUse* use : all.all()) seconds[{use->place, use->name}] += use->seconds;
  if (all.empty()) return all;
  const Key largest = std::ranges::max_element(seconds, {}, [](const auto& entry) { return entry.second; })->first;
  return {subject, [&](const OperatorUse& use) { return use.place == largest.first && use.name == largest.second; }};
}

std::string cost_text(const Operators& group) {
  const double limit = group.sum([](const OperatorUse& use) { return use.limit_seconds.value_or(0); });
  const std::string distance =
      group.largest().limit_seconds
          ? formatted(", at {} of its limit by {}", percent_text(std::min(1.0, limit / group.seconds())),
                      group.largest().is_limited_by_arithmetic ? "arithmetic" : "memory")
          : "";
  return formatted("{}{} {} of the time{}", operator_text(group.largest()),
                   group.all().size() > 1 ? ", and those like it, take" : " takes", percent_text(group.share()),
                   distance);
}

double product_of(const std::array<std::int64_t, 3>& sizes) {
  return static_cast<double>(sizes[0]) * static_cast<double>(sizes[1]) * static_cast<double>(sizes[2]);
}

/// What the GPU's readings say while kernels run.
struct Units {
  double sms;
  double memory;
  double arithmetic;
  double tensor;

  static std::optional<Units> of(const WorkingSpan& work) {
    const std::optional<double> kernels = work.has_work() ? work.share("activity.graphics") : std::nullopt;
    const std::optional<double> sms = work.share("activity.sm");
    const std::optional<double> memory = work.share("activity.memory");
    const std::optional<double> arithmetic = std::max({work.share("activity.fp16"), work.share("activity.fp32"),
                                                       work.share("activity.fp64"), work.share("activity.tensor")});
    if (kernels.value_or(0) <= 0 || !sms || !memory || !arithmetic) return std::nullopt;
    const auto during_kernels = [&](double share) { return std::min(1.0, share / *kernels); };
    return Units{.sms = during_kernels(*sms),
                 .memory = during_kernels(*memory),
                 .arithmetic = during_kernels(*arithmetic),
                 .tensor = during_kernels(work.share("activity.tensor").value_or(0))};
  }
};

bool migrates_pages(const Case& subject) {
  const Operators copies(subject, [](const OperatorUse& use) { return kernel_of(use).crosses_pcie(); });
  const double copied =
      copies.sum([](const OperatorUse& use) { return use.bytes.value_or(0); }) / subject.phase->span.seconds();
  return subject.work.has_work() && subject.work.traffic() > least_rate_of_migration + 2 * copied;
}

/// Nsight Compute on one launch of it, after the first few.
std::vector<std::string> ncu_command(const Case& subject, const OperatorUse& use) {
  constexpr double launches_to_skip = 3;
  const std::string name = use.name.substr(0, use.name.find_first_of("<("));
  std::vector<std::string> command{"ncu",
                                   "--set",
                                   "full",
                                   "--kernel-name",
                                   name.substr(name.rfind(':') + 1),
                                   "--launch-skip",
                                   use.count > launches_to_skip ? formatted("{}", launches_to_skip) : "0",
                                   "--launch-count",
                                   "1"};
  command.insert(command.end(), subject.run.command.begin(), subject.run.command.end());
  return command;
}

}  // namespace

std::optional<Finding> copies_within_the_gpu(const Case& subject) {
  const Operators group = largest_at_one_line(subject, [](const OperatorUse& use) {
    return kernel_of(use).transfer == Transfer::within_device && use.sizes.empty();
  });
  if (group.share() < least_share_of_an_operator) return {};
  constexpr ByFramework advice{
      .jax = "jit copies an argument that it updates, unless that is donated. Pass donate_argnums to jax.jit.",
      .otherwise = "Update the buffer in place, or swap two buffers in place of copying one."};
  return group.finding(FindingId::slow_operator, group.seconds(), formatted("One copy: {}.", cost_text(group)),
                       advice.of(subject));
}

std::optional<Finding> slow_operator(const Case& subject) {
  for (const CheaperForm& form : cheaper_forms) {
    const auto belongs = [&](const OperatorUse& use) { return has_form(use, form); };
    // A kernel that is slow in itself has the same fix at each line.
    const Operators group =
        form.operators.empty() ? Operators(subject, belongs) : largest_at_one_line(subject, belongs);
    // Rows differ by their sizes.
    if (group.share() < least_share_of_an_operator || group.all().size() < form.least_sizes) continue;
    auto finding = group.finding(FindingId::slow_operator, form.gain * group.seconds(),
                                 formatted("One operator: {}.", cost_text(group)), std::string(form.advice));
    if (finding) finding->place = group.largest().place;
    return finding;
  }
  return {};
}

std::optional<Finding> users_kernel(const Case& subject) {
  const Operators group =
      largest_at_one_line(subject, [](const OperatorUse& use) { return kernel_of(use).is_users && use.sizes.empty(); });
  if (group.share() < least_share_of_an_operator) return {};
  const OperatorUse& use = group.largest();
  const double blocks = product_of(use.shape.grid);
  const double threads = product_of(use.shape.block);
  std::optional<Units> units = Units::of(subject.work);
  if (group.share() < least_share_for_readings * (1 - subject.phase->idle_share())) units.reset();
  Finding finding{.id = FindingId::slow_kernel,
                  .evidence = formatted("{} takes {} of the time: {} a call, in {:.0f} blocks of {:.0f} threads.",
                                        use.name, percent_text(group.share()),
                                        display(use.seconds / use.count, Unit::seconds), blocks, threads),
                  .command = ncu_command(subject, use),
                  .place = use.place,
                  .kernels = {use.name}};
  if (units) {
    finding.evidence += formatted(
        " It keeps {} of the SMs active, and uses {} of the memory's bandwidth and {} of the arithmetic units.",
        percent_text(units->sms), percent_text(units->memory), percent_text(units->arithmetic));
  }
  const double busiest_unit = units ? std::max(units->memory, units->arithmetic) : 0;
  const double sms = subject.gpu().number("sm.count").value_or(0);
  // One block on each SM may be enough, so only the readings can speak against it.
  const double fill = std::min(blocks / sms, units ? blocks * threads / (sms * least_threads_for_an_sm) : 1);
  const bool uses_tensor_cores = units && units->tensor >= least_use_of_tensor_cores;
  // Scattered accesses fetch bytes that they do not use, so the bandwidth in use overstates what the kernel needs.
  const double needed = std::pow(busiest_unit / attainable_share, uses_tensor_cores ? 1 : 2);
  const bool is_waiting = units && units->arithmetic < least_use_of_a_unit && units->memory < least_use_of_memory;
  double gain = is_waiting ? std::min(1 - needed, largest_gain_of_tuning) : 0;
  if (sms > 0 && blocks > 0 && fill < attainable_share && busiest_unit < least_use_of_a_unit) {
    finding.id = FindingId::few_sms;
    gain = 1 - fill;
    finding.advice = formatted(
        "That is too few for {:.0f} SMs. Divide the work among several hundred blocks, or run several of these kernels "
        "at once.",
        sms);
  } else if (migrates_pages(subject)) {
    finding.advice =
        "Data crosses PCIe while it runs, so it uses managed or host memory. Keep that data in the GPU's own "
        "memory, or prefetch it with cudaMemPrefetchAsync.";
  } else if (uses_tensor_cores) {
    finding.advice =
        "Its tensor cores wait for data, as they do when tiles are small. Use tiles of about 128 x 128 x 64, "
        "with 8 warps and 3 or 4 stages, or autotune them.";
  } else if (blocks > 0 && use.seconds / use.count * sms / blocks < shortest_block_seconds) {
    finding.advice = "Its blocks are so short that starting them takes the time. Give each block more elements.";
  } else if (threads > 0 && threads < 2 * warp_size) {
    finding.advice = "Such small blocks leave most of each SM empty. Use 128 or 256 threads in a block.";
  } else {
    finding.advice =
        "It keeps the SMs busy but moves little. The usual causes are neighbouring threads that do not read "
        "neighbouring addresses, atomics on a few addresses, and divergent branches. Integer work looks the same. This "
        "command tells which:";
  }
  finding.saving = subject.saving_of(gain * (group.seconds() - use.count * shortest_kernel_seconds));
  if (*finding.saving >= least_saving) return finding;
  if (subject.phase->idle_share() > most_idle_for_a_verdict) return {};
  finding.id = FindingId::slow_kernel;
  finding.kind = Finding::Kind::verdict;
  finding.saving.reset();
  if (!use.place.file.empty()) finding.evidence += formatted(" It is launched at {}.", place_text(use.place));
  const bool is_near_a_limit = busiest_unit >= least_memory_activity;
  if (is_near_a_limit && units->memory > units->arithmetic) finding.id = FindingId::memory_bound;
  finding.advice = is_near_a_limit ? "Nothing to fix: it runs near the GPU's limit. This command shows the rest:"
                                   : "The trace shows no fix for it. This command shows what limits it:";
  return finding;
}

std::optional<Finding> small_grids(const Case& subject) {
  const double sms = subject.gpu().number("sm.count").value_or(0);
  const auto fill_of = [&](const OperatorUse& use) { return product_of(use.shape.grid) / sms; };
  const Operators group(subject, [&](const OperatorUse& use) {
    const KernelKind& kind = kernel_of(use);
    return sms > 0 && fill_of(use) > 0 && fill_of(use) < most_fill_of_a_small_grid && !kind.is_users &&
           kind.kernel_class != KernelClass::communication;
  });
  const std::optional<Units> units = Units::of(subject.work);
  // Kernels of several streams may fill the GPU together.
  if (group.share() < least_share_for_readings || (units && units->sms > most_fill_of_a_small_grid)) return {};
  return group.finding(
      FindingId::few_sms,
      group.sum([&](const OperatorUse& use) { return use.seconds * (1 - fill_of(use)); }) * attainable_share,
      formatted(
          "Few SMs in use: {} of the time went to kernels with too few blocks for {:.0f} SMs, such as {} with {:.0f}.",
          percent_text(group.share()), sms, operator_text(group.largest()), product_of(group.largest().shape.grid)),
      "Give each more to do: use larger batches, or do independent calls in one batched operation.");
}

std::optional<Finding> short_kernels(const Case& subject) {
  const Operators group(subject, [&](const OperatorUse& use) {
    return use.seconds < longest_short_kernel_seconds * use.count &&
           subject.in_a_step(use.count).value_or(0) >= least_calls_of_a_loop &&
           kernel_of(use).kernel_class != KernelClass::communication;
  });
  const std::optional<Units> units = Units::of(subject.work);
  if (group.share() < least_share_for_readings || !units) return {};
  const double busiest_unit = std::max(units->memory, units->arithmetic);
  if (busiest_unit >= least_use_of_a_unit) return {};
  constexpr ByFramework advice{
      .jax = "They come from a loop such as lax.map, scan or fori_loop. Use jax.vmap where its turns are independent.",
      .otherwise = "They come from a loop. Do its turns in one batched operation where they are independent."};
  const double count = group.sum(&OperatorUse::count);
  return group.finding(
      FindingId::few_sms, group.seconds() * (1 - busiest_unit / attainable_share),
      formatted("Short kernels: {} of the time went to kernels that run {}, for only {} each.",
                percent_text(group.share()), subject.how_often(count), display(group.seconds() / count, Unit::seconds)),
      advice.of(subject));
}

std::optional<Finding> verdict_of_kernels(const Case& subject) {
  if (subject.phase->idle_share() > most_idle_for_a_verdict) return {};
  const Operators fast(subject, [](const OperatorUse& use) {
    const KernelKind& kind = kernel_of(use);
    return kind.has_arithmetic() && (kind.trait == KernelTrait::none || kind.trait == KernelTrait::tf32);
  });
  const Operators largest = largest_at_one_line(subject, [](const OperatorUse&) { return true; });
  if (largest.empty()) return {};
  const Reading<Step>& step = subject.phase->step;
  const std::optional<double> activity = subject.work.has_work() ? subject.work.share("activity.tensor") : std::nullopt;
  const double tensor = activity.value_or(step ? step->share_of_peak.value_or(0) : 0);
  const Place& place = largest.largest().place;
  Finding finding{
      .id = FindingId::low_tensor_use,
      .kind = Finding::Kind::verdict,
      .evidence = formatted("The GPU was busy for {} of the time.", percent_text(1 - subject.phase->idle_share())),
      .advice = "The trace shows no fix.",
      .place = place,
      .kernels = {kernel_of(largest.largest()).name}};
  if (tensor >= (fast.share() >= least_fast_products ? least_tensor_activity : least_fast_products)) {
    finding.id = FindingId::tensor_bound;
    finding.evidence =
        formatted("Tensor-bound: matrix products and attention took {} of the time, and the tensor cores were {} used.",
                  percent_text(fast.share()), percent_text(tensor));
    const double limit = largest.sum([](const OperatorUse& use) { return use.limit_seconds.value_or(use.seconds); });
    const bool has_a_slow_part =
        largest.share() >= least_share_of_an_operator && limit < least_use_of_a_unit * largest.seconds();
    if (!has_a_slow_part) finding.advice = nothing_to_fix;
  } else if (const std::optional<Units> units = Units::of(subject.work);
             units && units->memory >= least_memory_activity) {
    finding.id = FindingId::memory_bound;
    finding.evidence =
        formatted("Memory-bound: the kernels use {} of the memory's bandwidth.", percent_text(units->memory));
  }
  finding.evidence += formatted(" The largest cost{}: {}.", place.file.empty() ? "" : " is at " + place_text(place),
                                cost_text(largest));
  return finding;
}

}  // namespace gpufacts::findings
