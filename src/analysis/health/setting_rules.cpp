#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "catalog/product.hpp"
#include "model/throttle.hpp"

// Settings that leave a sound GPU slow.
namespace gpufacts::health {
namespace {

constexpr double least_share_of_rated_clock = 0.75;
/// Without a default to go by. A card's highest clock is up to half above its rated one.
constexpr double least_share_of_highest_clock = 0.55;
constexpr std::string_view unlock_the_clocks =
    "All work is slower. Unless that is intended, restore the clocks with `nvidia-smi -rgc` and `nvidia-smi -rac`.";

std::optional<Ruling> low_setting(const Gpu& gpu, std::string_view clock, GpuKey setting, GpuKey standard) {
  const Reading<double> share = combine(gpu.number(setting), gpu.number(standard), std::divides<>());
  if (!share || !(*share < least_share_of_rated_clock)) return std::nullopt;
  return warn(
      formatted("the {} clock is set to {}, and its default is {}", clock, *gpu.shown(setting), *gpu.shown(standard)),
      unlock_the_clocks);
}

// No call reads a lock back, and some drivers give no reason for it. So it shows only as a clock that nothing explains.
bool has_no_other_reason_to_be_slow(const Subject& subject, Load load) {
  const Reading<std::uint64_t> reasons = throttle::mask_of(subject.gpu);
  if (reasons == throttle::clock_setting) return true;
  // A card that draws a desktop or a game picks a low clock by itself.
  const bool wants_full_speed =
      subject.is_under_load() && subject.gpu.text("pstate") == std::string("P0") && subject.product().is_data_centre();
  return reasons == std::uint64_t{0} && (wants_full_speed || load == Load::ours);
}

Ruling judge_clocks_as_found(const Subject& subject) { return judge_clocks(subject, Load::unknown); }

Ruling judge_licence(const Subject& subject) {
  if (!is_a_vgpu(subject.gpu)) return not_applicable();
  const Reading<bool> is_licensed = subject.gpu.flag("vgpu.licensed");
  if (!is_licensed.has_value()) return skip(is_licensed.missing());
  if (*is_licensed) return pass("the vGPU is licensed");
  return warn("the vGPU has no licence, so it is slowed from 20 minutes after its start",
              "Check that nvidia-gridd runs, and that it can reach the licence server.");
}

}  // namespace

Ruling judge_clocks(const Subject& subject, Load load) {
  const Gpu& gpu = subject.gpu;
  if (const auto low =
          low_setting(gpu, "graphics", "clocks.applications.graphics", "clocks.default_applications.graphics"))
    return *low;
  if (const auto low = low_setting(gpu, "memory", "clocks.applications.memory", "clocks.default_applications.memory"))
    return *low;
  const Reading<double> now = gpu.number("clocks.current.sm");
  const Reading<double> rated = gpu.number("clocks.default_applications.graphics");
  const Reading<double> highest = gpu.number("clocks.max.sm");
  if (!now || !(rated || highest)) return skip((now ? highest : now).missing());
  const double least = rated ? least_share_of_rated_clock * *rated : least_share_of_highest_clock * *highest;
  if (*now >= least) return pass(*gpu.shown("clocks.current.sm"));
  if (!has_no_other_reason_to_be_slow(subject, load))
    return skip(subject.is_under_load() ? "something else lowers the clock"
                                        : "the clock is low at idle; use --load to check it");
  return warn(formatted("the clock is locked at {}, of {}", *gpu.shown("clocks.current.sm"),
                        *gpu.shown(rated ? GpuKey("clocks.default_applications.graphics") : GpuKey("clocks.max.sm"))),
              unlock_the_clocks);
}

std::span<const GpuRule> setting_rules() {
  static constexpr auto rules =
      std::to_array<GpuRule>({{"clocks", judge_clocks_as_found}, {"vgpu.license", judge_licence}});
  return rules;
}

}  // namespace gpufacts::health
