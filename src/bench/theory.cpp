#include "bench/theory.hpp"

#include "catalog/capability.hpp"

#include "base/format.hpp"
#include "catalog/boards.hpp"
#include "catalog/links.hpp"
#include "model/throttle.hpp"

namespace gpufacts::bench {
namespace {

// Below these, in percent of theory at the observed clock, a result gets a note. Sound cards stay well above.
constexpr double usual_for_arithmetic = 85;
constexpr double usual_for_memory = 70;
constexpr double usual_for_a_link = 60;
/// A card's own choice of clock varies by up to 5%.
constexpr double usual_share_of_clock = 0.94;

int capability_number(const Target& target) { return target.capability().value_or(Capability{}).number; }

Reading<double> link_peak(const Gpu& board) {
  if (board.is_on("c2c.mode")) return unsupported("the host is reached over a chip-to-chip link");
  return catalog::best_pcie_rate(board);
}

Reading<double> rated_clock(const Test& test, const Target& target) {
  if (test.kind == Kind::memory) return target.board.number("clocks.max.memory");
  return test.kind == Kind::tensor && test.name != "tensor.fp64" ? target.part.number("peak.tensor.clock")
                                                                 : target.part.number("peak.clock");
}

std::string why_the_clock_fell(const Result& result, const Gpu& observed) {
  const auto reasons = throttle::mask_of(observed).value_or(0);
  const std::string clock = display_number(*result.clock, Unit::hertz);
  const bool is_tensor = result.test->kind == Kind::tensor;
  if ((reasons & throttle::for_heat) != 0) {
    return formatted("heat limited the clock to {} ({}): check the cooling", clock,
                     observed.shown("temperature.gpu").value_or("temperature unknown"));
  }
  if ((reasons & ~(throttle::idle | throttle::power_cap)) != 0)
    return formatted("the clock was limited to {}: {}", clock, throttle::describe(reasons));
  if ((reasons & throttle::power_cap) != 0)
    return formatted("the power cap limited the clock to {}{}", clock,
                     is_tensor ? ", as is normal under tensor work" : "");
  return formatted("the clock fell to {}; the driver names no cause", clock);
}

void compare_link(Result& result, const Target& target, const Gpu& observed) {
  const auto generation = observed.integer("pcie.link.gen.current");
  const auto lanes = observed.integer("pcie.link.width.current");
  const Reading<double> as_it_was =
      result.peak.map([&](double) { return combine(generation, lanes, catalog::pcie_bytes_per_second); });
  result.share_at_clock = as_it_was.map([&](double rate) { return 100 * *result.measured / rate; });
  if (as_it_was && *as_it_was < *result.peak) {
    result.note = formatted("the link ran at Gen{} x{}, but could run at Gen{} x{}", *generation, *lanes,
                            *target.board.integer("pcie.link.gen.max"), *target.board.integer("pcie.link.width.max"));
  } else if (result.share_at_clock.value_or(100) < usual_for_a_link) {
    result.note = "the link ran at full speed, so the host's memory, an IOMMU or a shared PCIe switch is the limit";
  }
}

}  // namespace

Reading<double> peak_of(const Test& test, const Target& target) {
  switch (test.kind) {
    case Kind::math:
    case Kind::tensor: return target.part.get(field_named(Scope::gpu, formatted("peak.{}", test.name))).map(as_number);
    case Kind::memory: return target.part.number("peak.bandwidth");
    case Kind::host: return link_peak(target.board);
    default: return unsupported("this test has no theoretical peak");
  }
}

Reading<double> peer_peak(const Target& from, const Target& to, const Pair* pair) {
  if (const auto links = pair != nullptr ? nvlinks_of(*pair) : std::nullopt) {
    return catalog::nvlink_bytes_per_second(capability_number(from)).map([&](double each) { return each * *links; });
  }
  return combine(link_peak(from.board), link_peak(to.board),
                 [](double one, double other) { return std::min(one, other); });
}

bool lacks_hardware_for(const Test& test, const Target& target) {
  // A vGPU has no peaks at all.
  return peak_of(test, target).is(Reason::not_supported) &&
         target.board.text("virtualization_mode") != std::string("VGPU");
}

bool gives_a_lower_bound(const Test& test, const Target& target) {
  const int capability = capability_number(target);
  // Blackwell's data-centre chips are fastest through tcgen05, and any later chip may be too.
  const bool has_better = capability > 90 && capability != 120 && capability != 121;
  return test.kind == Kind::tensor && test.name != "tensor.fp64" && has_better;
}

void compare_with_theory(Result& result, const Target& target, const Gpu& observed) {
  const Test& test = *result.test;
  if (test.kind == Kind::memory) result.clock = observed.number("clocks.current.memory");
  if (test.kind == Kind::host) return compare_link(result, target, observed);
  if (test.kind == Kind::peer || test.kind == Kind::latency) {
    result.share_at_clock = result.peak.map([&](double peak) { return 100 * *result.measured / peak; });
    if (result.share_at_clock.value_or(100) < usual_for_a_link)
      result.note = "well below the link's rate: ACS, an IOMMU or a hop between CPUs may slow it";
    return;
  }

  const Reading<double> clock_share = combine(result.clock, rated_clock(test, target), std::divides<>());
  result.share_at_clock = combine(result.peak, clock_share,
                                  [&](double peak, double share) { return 100 * *result.measured / (peak * share); });
  if (const auto slow = result.sms.slow_ones()) {
    result.note = *slow;
  } else if (test.kind != Kind::memory && is_slow_by_design(catalog::Product::of(target.board))) {
    result.note = "by design, this card runs slower than its chip could";
  } else if (result.is_lower_bound) {
    result.note = "a lower bound: this card may have faster instructions than our kernel uses";
  } else if (result.share_at_clock.value_or(100) <
             (test.kind == Kind::memory ? usual_for_memory : usual_for_arithmetic)) {
    result.note = "well below what this clock allows: other work may be sharing the GPU";
  } else if (clock_share.value_or(1) < usual_share_of_clock) {
    result.note =
        test.kind == Kind::memory ? "the memory ran below its highest clock" : why_the_clock_fell(result, observed);
  }
}

}  // namespace gpufacts::bench
