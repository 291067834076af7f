#include <algorithm>

#include "analysis/health/rules.hpp"
#include "analysis/health/xids.hpp"
#include "base/format.hpp"
#include "model/advice.hpp"
#include "model/throttle.hpp"

namespace gpufacts::health {
namespace {

Ruling judge_temperature(const Subject& subject) {
  const Reading<std::int64_t> now = subject.gpu.integer("temperature.gpu");
  if (!now) return skip(now.missing());
  const Reading<std::int64_t> limit = subject.gpu.integer("temperature.slowdown");
  const std::string evidence =
      formatted("{} °C{}", *now, limit ? formatted("; the hardware slows down at {}", *limit) : "");
  // No card's own threshold is above this.
  constexpr std::int64_t highest_threshold = 105;
  return *now >= limit.value_or(highest_threshold) ? warn(evidence, advice::check_the_cooling) : pass(evidence);
}

Ruling judge_power_limit(const Subject& subject) {
  const Reading<double> limit = subject.gpu.number("enforced.power.limit");
  const Reading<double> standard = subject.gpu.number("power.default_limit");
  if (!limit || !standard) return skip((limit ? standard : limit).missing());
  constexpr double rounding_watts = 0.5;
  if (*limit >= *standard - rounding_watts) return pass(formatted("{:.0f} W", *limit));
  return warn(formatted("the power limit is {:.0f} W, below the default of {:.0f} W", *limit, *standard),
              "Heavy work will be slower. Unless that is meant, restore it with nvidia-smi -pl.");
}

Ruling judge_likeness(const Subject& subject) {
  const std::vector<const Gpu*> siblings = subject.siblings();
  if (const auto fault = subject.gpu.fault()) return skip(*fault);
  if (siblings.empty()) return skip("no other GPU of its model");
  std::vector<Ruling> rulings{skip("nothing to compare")};
  for (const auto& [key, label] : {std::pair{GpuKey("vbios_version"), "VBIOS"},
                                   {GpuKey("enforced.power.limit"), "power limit"},
                                   {GpuKey("ecc.mode.current"), "ECC mode"}}) {
    std::map<std::string, int> counts;
    for (const Gpu* sibling : siblings) {
      if (const auto shown = sibling->shown(key)) ++counts[*shown];
    }
    const Reading<std::string> own = subject.gpu.shown(key);
    if (!own || counts.empty()) continue;
    const int alike = ++counts[*own];
    counts.erase(*own);
    const auto commonest = std::max_element(counts.begin(), counts.end(),
                                            [](const auto& a, const auto& b) { return a.second < b.second; });
    const bool is_odd = commonest != counts.end() && commonest->second >= alike;
    rulings.push_back(is_odd
                          ? warn(formatted("its {} is {}, and a sibling's {}", label, *own, commonest->first),
                                 "Make GPUs that work together alike: the slowest sets the pace.")
                          : pass(formatted("the same {} as {}its siblings", label, counts.empty() ? "" : "most of ")));
  }
  return gravest(rulings);
}

template <class Belongs>
Ruling judge_logged_xids(const Evidence& evidence, bool names_the_address, Belongs belongs) {
  if (!evidence.xids) return skip(evidence.xids.missing());
  std::map<std::pair<PciAddress, int>, std::pair<std::size_t, const LoggedXid*>> kinds;
  for (const LoggedXid& xid : *evidence.xids) {
    if (!belongs(xid)) continue;
    auto& [count, last] = kinds[{xid.address, xid.code}];
    ++count;
    last = &xid;
  }
  if (kinds.empty()) return pass("no Xid in the kernel log");
  std::vector<Ruling> rulings;
  for (const auto& [kind, seen] : kinds) {
    const auto& [count, last] = seen;
    std::string when = last->time.empty() ? "since boot" : "at " + last->time;
    if (count > 1) when = formatted("{} times, last {}", count, when);
    rulings.push_back(judge_xid(
        last->code, names_the_address ? formatted("on {} {}", last->address.text(), when) : when, last->detail));
  }
  return gravest(rulings);
}

// The log's addresses have no function.
bool is_about(const LoggedXid& xid, const Gpu& gpu) {
  std::optional<PciAddress> address = PciAddress::parse(gpu.text("pci.bus_id").value_or(""));
  if (address) address->function = xid.address.function;
  return address == xid.address;
}

Ruling judge_own_xids(const Subject& subject) {
  if (const auto& address = subject.gpu["pci.bus_id"]; !address) return skip(address.missing());
  return judge_logged_xids(subject.evidence, false, [&](const LoggedXid& xid) { return is_about(xid, subject.gpu); });
}

}  // namespace

Ruling judge_xids_of_unlisted_gpus(const Evidence& evidence) {
  const Snapshot& snapshot = evidence.snapshot;
  if (std::ssize(snapshot.gpus) < snapshot.system.integer("count").value_or(0) ||
      snapshot.system.is_on("host.confined")) {
    return skip("other GPUs may be hidden or left out");
  }
  return judge_logged_xids(evidence, true, [&](const LoggedXid& xid) {
    return std::none_of(snapshot.gpus.begin(), snapshot.gpus.end(), [&](const Gpu& gpu) { return is_about(xid, gpu); });
  });
}

Ruling judge_slowdown(const Subject& subject) {
  const Reading<std::int64_t> first = subject.gpu.integer("clocks_event_reasons.active");
  if (!first) return skip(first.missing());
  const Reading<std::int64_t> second =
      subject.later != nullptr ? subject.later->integer("clocks_event_reasons.active") : Reason::not_read;
  const auto lasting = static_cast<std::uint64_t>(*first & second.value_or(-1));
  const std::string reasons = throttle::describe(lasting);
  if ((lasting & (throttle::hardware_slowdown | throttle::power_brake)) != 0) {
    constexpr std::string_view check_the_supply =
        "The clock is cut by half or more. Check the power supply, its cables and the cooling.";
    return second ? fail(reasons + " in two readings", check_the_supply)
                  : warn(reasons + " in the one reading, which cannot tell a flicker", check_the_supply);
  }
  if ((lasting & throttle::for_heat) != 0) return warn("throttled: " + reasons, advice::check_the_cooling);
  return pass("no lasting slowdown for heat or by the hardware");
}

std::span<const GpuRule> operation_rules() {
  static constexpr auto rules = std::to_array<GpuRule>({
      {"throttling", judge_slowdown},
      {"temperature", judge_temperature},
      {"power_limit", judge_power_limit},
      {"siblings", judge_likeness},
      {"xid", judge_own_xids},
  });
  return rules;
}

}  // namespace gpufacts::health
