#include <algorithm>

#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "model/advice.hpp"
#include "model/throttle.hpp"

namespace gpufacts::health {
namespace {

Ruling judge_sensors(const Subject& subject) {
  if (const auto fault = subject.gpu.fault()) return skip(*fault);
  std::vector<std::string> failing;
  bool has_an_error = false;
  std::size_t working = 0;
  for (const Field* sensor : sensor_fields.members()) {
    const Reading<Value>& reading = subject.gpu.get(*sensor);
    if (reading.is(Reason::driver_error) || reading.is(Reason::timed_out)) failing.emplace_back(sensor->name);
    if (reading.is(Reason::driver_error) || why_missing(reading) == driver_gave_up()) has_an_error = true;
    if (reading) ++working;
  }
  if (failing.size() > std::max<std::size_t>(working, 1)) {
    // Our own time-outs are what a loop writes for a GPU that was only late.
    if (!has_an_error) return skip(Missing{Reason::timed_out});
    return fail("most of its sensors return errors or time out: " + join(failing, ", "), advice::reboot_after_xids);
  }
  if (failing.size() > 1 && has_an_error)
    return warn("several of its sensors return errors: " + join(failing, ", "), advice::reboot_after_xids);
  if (working == 0) return skip(subject.gpu["temperature.gpu"].missing());
  return pass(formatted("{} can be read{}{}", counted(working, "sensor"), failing.empty() ? "" : ", but not ",
                        join(failing, ", ")));
}

Ruling judge_temperature(const Subject& subject) {
  const Gpu& gpu = subject.gpu;
  const Reading<std::int64_t> now = gpu.integer("temperature.gpu");
  // Newer cards give the threshold only as a margin, which is a little below 0.
  const Reading<std::int64_t> room =
      combine(gpu.integer("temperature.gpu.tlimit"), gpu.integer("temperature.slowdown.tlimit"), std::minus<>());
  if (!now && !room) return skip(now.missing());
  const Reading<std::int64_t> limit = gpu.integer("temperature.slowdown");
  // No card's own threshold is above the first. Where nothing tells of throttling, as in nvidia-smi's table, the second
  // is above the highest temperature that cards are made to work at.
  const std::int64_t highest_threshold = gpu["clocks_event_reasons.active"].is(Reason::not_in_file) ? 95 : 105;
  const bool is_past_limit = now && *now >= limit.value_or(highest_threshold);
  const bool is_past_margin = room && *room <= 0;

  std::vector<std::string> evidence;
  if (now) evidence.push_back(formatted("{} °C", *now));
  if (room && (!limit || !now || (is_past_margin && !is_past_limit))) {
    evidence.push_back(
        formatted("{} °C {} the slowdown threshold", std::abs(*room), is_past_margin ? "past" : "below"));
  } else if (limit) {
    evidence.push_back(formatted("the hardware slows down at {} °C", *limit));
  }
  if (is_past_limit || is_past_margin) return warn(join(evidence, "; "), advice::check_the_cooling);
  return pass(join(evidence, "; "));
}

Ruling judge_power_limit(const Subject& subject) {
  const Reading<double> limit = either(subject.gpu.number("enforced.power.limit"), subject.gpu.number("power.limit"));
  const Reading<double> standard = subject.gpu.number("power.default_limit");
  if (!limit || !standard) return skip((limit ? standard : limit).missing());
  constexpr double rounding_watts = 0.5;
  if (*limit >= *standard - rounding_watts) return pass(formatted("{:.0f} W", *limit));
  return warn(formatted("the power limit is {:.0f} W, below the default of {:.0f} W", *limit, *standard),
              "Heavy work will be slower. Unless that is intended, restore the limit with nvidia-smi -pl.");
}

bool are_on_one_board(const Gpu& one, const Gpu& other) {
  const std::string serial = one.text("serial").value_or("");
  return serial.find_first_not_of('0') != std::string::npos && other.text("serial") == serial;
}

Ruling judge_likeness(const Subject& subject) {
  const std::vector<const Gpu*>& siblings = subject.siblings();
  if (const auto fault = subject.gpu.fault()) return skip(*fault);
  if (siblings.empty()) return skip("no other GPU of its model");
  std::vector<Ruling> rulings{skip("nothing to compare")};
  for (const auto& [key, label, differs_within_a_board] : {std::tuple{GpuKey("vbios_version"), "VBIOS", true},
                                                           {GpuKey("enforced.power.limit"), "power limit", false},
                                                           {GpuKey("ecc.mode.current"), "ECC mode", false}}) {
    const Reading<std::string> own = subject.gpu.shown(key);
    if (!own) continue;
    std::map<std::string, int> counts;
    for (const Gpu* sibling : siblings) {
      if (!(*sibling)[key] || (differs_within_a_board && are_on_one_board(subject.gpu, *sibling))) continue;
      ++counts[(*sibling)[key] == subject.gpu[key] ? *own : *sibling->shown(key)];
    }
    if (counts.empty()) continue;
    const int alike = ++counts[*own];
    counts.erase(*own);
    const auto commonest = std::max_element(counts.begin(), counts.end(),
                                            [](const auto& a, const auto& b) { return a.second < b.second; });
    const bool is_odd = commonest != counts.end() && commonest->second >= alike;
    rulings.push_back(
        is_odd
            ? warn(formatted("its {} is {}, but another GPU of its model has {}", label, *own, commonest->first),
                   "Configure GPUs that work together the same way, because the slowest sets the pace.")
            : pass(formatted("the same {} as {}the other GPUs of its model", label, counts.empty() ? "" : "most of ")));
  }
  return gravest(rulings);
}

// A query may have some of the reasons as flags, and not their mask. A few that are off do not show that all are.
Reading<std::int64_t> slowdown_reasons_of(const Gpu& gpu) {
  constexpr std::uint64_t enough_to_pass = throttle::hardware_slowdown | throttle::thermal_cap;
  const Reading<std::int64_t> mask = gpu.integer("clocks_event_reasons.active");
  std::uint64_t known = 0;
  std::uint64_t on = 0;
  for (const auto& [bit, key] : throttle::flags) {
    known |= gpu[key] ? bit : 0;
    on |= gpu.is_on(key) ? bit : 0;
  }
  const bool flags_tell = (on & throttle::alarming) != 0 || (known & enough_to_pass) == enough_to_pass;
  return mask || !flags_tell ? mask : static_cast<std::int64_t>(on);
}

}  // namespace

Ruling judge_slowdown(const Subject& subject) {
  const Reading<std::int64_t> first = slowdown_reasons_of(subject.gpu);
  if (!first) return skip(first.missing());
  const Reading<std::int64_t> second =
      subject.later != nullptr ? subject.later->integer("clocks_event_reasons.active") : Reason::not_read;
  const auto lasting = static_cast<std::uint64_t>(*first & second.value_or(-1));
  const std::string reasons = throttle::describe(lasting);
  if ((lasting & throttle::by_hardware) != 0) {
    constexpr std::string_view check_the_supply =
        "The clock is cut by half or more. Check the power supply, its cables and the cooling.";
    return second ? fail(reasons + " in two readings", check_the_supply)
                  : warn(reasons + " in a single reading, so it may have been brief", check_the_supply);
  }
  if ((lasting & throttle::for_heat) != 0) return warn("throttled: " + reasons, advice::check_the_cooling);
  return pass("no lasting thermal or hardware slowdown");
}

std::span<const GpuRule> operation_rules() {
  static constexpr auto rules = std::to_array<GpuRule>({
      {"sensors", judge_sensors},
      {"throttling", judge_slowdown},
      {"temperature", judge_temperature},
      {"power_limit", judge_power_limit},
      {"siblings", judge_likeness},
  });
  return rules;
}

}  // namespace gpufacts::health
