#include "analysis/findings/rules.hpp"

#include "analysis/findings/loader_advice.hpp"
#include "analysis/power_gaps.hpp"
#include "base/format.hpp"

namespace gpufacts::findings {
namespace {

/// Less idle time than this is the ordinary cost of launches and logging.
constexpr double least_idle = 0.2;
/// Copies from pageable memory load the link at least so much, though they never fill it.
constexpr double least_pageable_load = 0.08;
/// In bytes a second. No stream of launches causes this much traffic.
constexpr double most_launch_traffic = 1.5e9;
/// From here copies are a finding of their own.
constexpr double most_hidden_copying = 0.3;
/// In bytes for each idle second. Logs are far below it, and even slow storage is above.
constexpr double least_checkpoint_rate = 50e6;
/// Compilers are short-lived, so most go unseen. This many sightings show that they keep starting.
constexpr int least_compiler_sightings = 3;
/// So much steady work after the last of them shows that the compiling has ended.
constexpr double least_seconds_after_compiling = 3;
/// A thread that launches without a break, or spins while it waits, uses more of a core than this.
constexpr double busy_main_cores = 0.6;
constexpr std::size_t least_gaps_for_a_rhythm = 4;
constexpr std::size_t most_marked_gaps = 200;

std::string gaps_text(const std::optional<PowerGaps>& found) {
  if (!found) return "";
  const std::size_t count = found->gaps.size();
  const std::string length = display(found->usual_seconds(), Unit::seconds);
  if (count == 1) return formatted(" Its power shows one gap of {}.", length);
  if (count < least_gaps_for_a_rhythm) return formatted(" Its power shows {} gaps.", count);
  const double spacing = (found->gaps.back().start - found->gaps.front().start) / static_cast<double>(count - 1);
  return formatted(" Its power shows {} gaps of about {} in {:.1f} s, one every {}.", count, length,
                   found->watched.seconds(), display(spacing, Unit::seconds));
}

class GapRules {
 public:
  explicit GapRules(const Case& subject)
      : subject_(subject),
        work_(subject.work),
        host_(subject.host()),
        gaps_(power_gaps_in(work_)),
        idle_(1 - work_.busy()) {}

  [[nodiscard]] std::optional<Finding> finding() const {
    if (idle_ < least_idle || work_.busy_coverage() < least_coverage) return {};
    const Workers workers = Workers::of(subject_);
    const double idle_seconds = idle_ * host_.seconds();
    if (auto finding = compiling()) return finding;
    if (workers.are_saturated() || workers.wait_for_disk()) return data_loading(workers);
    const bool has_long_gaps = work_.has_long_gaps() || gaps_explain_it();
    if (has_long_gaps && idle_seconds > 0 && host_.bytes_written >= least_checkpoint_rate * idle_seconds) {
      return checkpointing();
    }
    const auto kernels = work_.share("activity.graphics");
    if (!kernels || !work_.share("activity.sm") || is_host_idle()) return idle_gaps();
    // The driver stages pageable memory through a small buffer, so the link idles while the host copies.
    const bool copies_slowly = work_.traffic() > most_launch_traffic ||
                               (!has_long_gaps && work_.link_load() > std::max(least_pageable_load, *kernels));
    if (copies_slowly && work_.copying() < most_hidden_copying) return pageable_copies();
    return has_long_gaps ? idle_gaps() : launch_bound();
  }

 private:
  [[nodiscard]] bool gaps_explain_it() const { return gaps_ && gaps_->share() >= idle_ / 2; }
  [[nodiscard]] bool knows_host() const { return subject_.run.host.has_cuda_process && host_.seconds() > 0; }
  [[nodiscard]] bool is_host_idle() const { return knows_host() && host_.main_cpu < busy_main_cores * host_.seconds(); }

  [[nodiscard]] Finding of_gaps(FindingId id, std::string_view title, std::string_view more, std::string advice) const {
    Finding finding{.id = id,
                    .saving = idle_,
                    .coverage = work_.busy_coverage(),
                    .evidence = formatted(
                        "{}: the GPU was idle for {} of the {:.1f} s between its first and last work{}.{}", title,
                        percent_text(idle_), work_.span().seconds(), more, gaps_explain_it() ? gaps_text(gaps_) : ""),
                    .advice = std::move(advice) + subject_.pointer_to_profile("names the line")};
    if (gaps_ && gaps_->gaps.size() <= most_marked_gaps) finding.times = gaps_->gaps;
    return finding;
  }

  [[nodiscard]] Finding data_loading(const Workers& workers) const {
    return of_gaps(FindingId::data_loading, "Waiting for data", "", loader_advice(subject_, workers));
  }

  [[nodiscard]] std::optional<Finding> compiling() const {
    const Interval& span = work_.span();
    int sightings = 0;
    double last_seen = 0;
    for (const HostInterval& interval : subject_.run.host.intervals) {
      if (interval.compiler_cpu == 0 || interval.end < span.start || interval.start > span.end) continue;
      ++sightings;
      last_seen = interval.end;
    }
    if (sightings < least_compiler_sightings) return {};
    const WorkingSpan later(work_.recording(), last_seen);
    const bool then_worked =
        later.has_work() && later.span().seconds() >= least_seconds_after_compiling && 1 - later.busy() < least_idle;
    if (last_seen > span.start + span.seconds() / 2 && !then_worked) {
      return of_gaps(FindingId::compiling, "Compiling", ", while compilers kept starting",
                     "Keep shapes and constants the same from step to step, so that kernels compile once.");
    }
    // Compiling at the start explains the gaps only if the work after it has few.
    if (1 - later.busy() >= least_idle) return {};
    Finding finding =
        of_gaps(FindingId::compiling, "Compiling", formatted(", while compilers ran until {:.1f} s", last_seen),
                "This happens at the start of every run, unless you keep the compiler's cache.");
    finding.kind = Finding::Kind::remark;
    finding.saving.reset();
    return finding;
  }

  [[nodiscard]] Finding checkpointing() const {
    return of_gaps(FindingId::checkpointing, "Writing files",
                   ", while the command wrote " + with_prefix(host_.bytes_written, "B"),
                   "If those are checkpoints, save less often or in the background.");
  }

  [[nodiscard]] Finding idle_gaps() const {
    std::string advice =
        "The GPU is waiting for the host. Look at data loading, logging, checkpoints and calls that synchronise.";
    if (knows_host()) {
      advice = is_host_idle() ? "The command used little CPU meanwhile, so it was waiting too, perhaps for a disk, a "
                                "network or a timer."
                              : "The command's main process was busy meanwhile. It may be loading data without "
                                "workers, compiling, or evaluating on the CPU.";
    }
    return of_gaps(FindingId::idle_gaps, "Idle gaps", "", advice);
  }

  [[nodiscard]] Finding pageable_copies() const {
    return {.id = FindingId::pcie_bound,
            .saving = idle_,
            .coverage = work_.coverage("pcie.rx"),
            .evidence =
                formatted("Copy-bound: the GPU idled for {} of the time while {} crossed PCIe, {} of the link's rate.",
                          percent_text(idle_), display(work_.traffic(), Unit::bytes_per_second),
                          percent_text(work_.share_of_link())),
            .advice = "Copies from pageable memory look like this. Use pinned memory, and keep data on the GPU." +
                      subject_.pointer_to_profile("names the line")};
  }

  [[nodiscard]] Finding launch_bound() const {
    return {.id = FindingId::launch_bound,
            .saving = idle_,
            .coverage = work_.coverage("activity.sm"),
            .evidence = formatted("Launch-bound: short idle gaps took {} of the time, and the SMs were {} active.",
                                  percent_text(idle_), percent_text(*work_.share("activity.sm"))),
            .advice =
                formatted("The host cannot launch kernels fast enough. Use {}fused kernels or CUDA graphs, synchronise "
                          "less, and move other work out of the loop.{}",
                          subject_.has_spare_memory() ? "larger batches, " : "",
                          subject_.pointer_to_profile("names the exact cause and the line"))};
  }

  const Case& subject_;
  const WorkingSpan& work_;
  const HostInterval host_;
  const std::optional<PowerGaps> gaps_;
  const double idle_;
};

}  // namespace

std::optional<Finding> gaps(const Case& subject) { return GapRules(subject).finding(); }

}  // namespace gpufacts::findings
