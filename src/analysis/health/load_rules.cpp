#include "analysis/health/load_rules.hpp"

#include <algorithm>

#include "analysis/health/pci_path.hpp"
#include "analysis/health/xids.hpp"
#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "catalog/boards.hpp"
#include "model/advice.hpp"
#include "model/throttle.hpp"

namespace gpufacts::health {
namespace {
using namespace bench;

constexpr std::string_view do_not_trust_it =
    "Do not use this GPU: its results cannot be trusted. Send this report to the provider or vendor.";

// In percent of theory. Sound cards reach over 90 in arithmetic and memory, and a virtual machine can halve a link.
constexpr double least_for_arithmetic = 80;
constexpr double least_for_memory = 65;
constexpr double least_for_a_link = 25;
/// Below this share of the least, a shortfall is a failure and no longer a warning.
constexpr double failing_share = 0.6;
/// No power cap holds a sound card this far below its peak.
constexpr double least_share_of_peak = 0.4;
/// Sound GPUs of one model differ by a few percent.
constexpr double least_share_of_siblings = 0.9;
/// Further below the fastest than this, a GPU is held against that one, since most of the others may be slow too.
constexpr double least_share_of_fastest = 0.85;
constexpr double failing_share_of_siblings = 0.7;
// Heat may touch the clock for a moment while the fans catch up.
constexpr double harmless_hot_seconds = 0.5;
constexpr double harmless_hot_share = 0.02;

std::optional<Ruling> unless_finished(const std::optional<Outcome>& outcome) {
  if (!outcome) return skip("it did not run");
  switch (outcome->kind) {
    case Outcome::interrupted: return skip("it was interrupted");
    case Outcome::hung: return fail("the GPU hung during: " + outcome->detail, advice::reboot_and_report);
    case Outcome::failed: return fail(outcome->detail, advice::reboot_and_report);
    default: return std::nullopt;
  }
}

Ruling judge_result(const Result& result, const catalog::Product& product) {
  if (result.error) return fail(formatted("{}: {}", result.title(), *result.error), do_not_trust_it);
  if (!result.measured) return skip(result.skipped.value_or("it did not run"));
  const std::string figure = formatted("{} {}", result.title(), display(*result.measured, result.test->unit));
  if (result.is_lower_bound || !result.share_at_clock) return pass(figure);
  const Kind kind = result.test->kind;
  if ((kind == Kind::math || kind == Kind::tensor) && is_slow_by_design(product)) return pass(figure);
  const bool is_link = kind == Kind::host || kind == Kind::peer;
  const double least = is_link ? least_for_a_link : kind == Kind::memory ? least_for_memory : least_for_arithmetic;
  const std::string evidence = formatted("{}, {:.0f}% of the theoretical rate {}", figure, *result.share_at_clock,
                                         is_link ? "for the link" : "at its clock");
  constexpr std::string_view run_it_again =
      "Make sure that nothing else uses the GPU, and run it again. If it is still slow, tell the provider.";
  if (!is_link && *result.share_at_clock < least && !has_confirmed_rates(product)) {
    return warn(evidence + ", though no source confirms this card's rates",
                "Compare it with another card of the same model. The model may be this slow by design.");
  }
  if (!is_link && *result.share_at_clock < failing_share * least) return fail(evidence, run_it_again);
  if (*result.share_at_clock < least) return warn(evidence, run_it_again);
  if (is_link || *result.measured >= least_share_of_peak * *result.peak) return pass(evidence);
  return warn(formatted("{}, only {:.0f}% of the peak: {}", figure, 100 * *result.measured / *result.peak, result.note),
              "Look at the power limit, clock settings and cooling.");
}

Ruling judge_benchmarks(const GpuResults& benchmarks, const catalog::Product& product, bool was_interrupted) {
  if (benchmarks.refused) return skip(*benchmarks.refused);
  std::vector<Ruling> rulings{skip("none ran")};
  if (benchmarks.hung_in)
    rulings.push_back(fail("the GPU hung during: " + *benchmarks.hung_in, advice::reboot_and_report));
  if (benchmarks.error) rulings.push_back(fail(*benchmarks.error, advice::reboot_and_report));
  Grouping<std::string, std::string> titles_by_error;
  for (const Result& result : benchmarks.results) {
    if (result.error) titles_by_error[*result.error].push_back(result.title());
    if (!result.error) rulings.push_back(judge_result(result, product));
  }
  for (const auto& [error, titles] : titles_by_error)
    rulings.push_back(fail(formatted("{}: {}", join(titles, ", "), error), do_not_trust_it));
  const Ruling worst = gravest(rulings);
  if (worst.verdict != Verdict::pass) return worst;
  return was_interrupted ? skip("it was interrupted")
                         : pass("all results were correct, and none was far below its theoretical rate");
}

Ruling judge_memory(const LoadedGpu& gpu) {
  if (const auto ruling = unless_finished(gpu.memory_outcome)) return *ruling;
  if (gpu.memory.bytes == 0) return skip("no memory was free");
  const std::string extent = formatted("{} over {}", counted(static_cast<std::size_t>(gpu.memory.patterns), "pattern"),
                                       size_text(gpu.memory.bytes));
  if (gpu.memory.wrong_words == 0) return pass(extent + " read back correctly");
  return fail(formatted("wrong words in {}: {}", extent, gpu.memory.wrong_words), do_not_trust_it);
}

Ruling judge_burn(const LoadedGpu& gpu, const catalog::Product& product) {
  if (const auto ruling = unless_finished(gpu.burn_outcome)) return *ruling;
  Ruling ruling = judge_result(gpu.burn.result, product);
  ruling.evidence += formatted(", {} {:.0f} s", gpu.burn.result.error ? "after" : "for", gpu.burn.seconds);
  if (gpu.mean_power) ruling.evidence += formatted(", drawing {:.0f} W", *gpu.mean_power);
  if (const auto limit = gpu.recording.gpu.number("enforced.power.limit"); limit && gpu.mean_power)
    ruling.evidence += formatted(" of {:.0f} W", *limit);
  return ruling;
}

Ruling judge_sms(const LoadedGpu& gpu) {
  std::vector<Result> results = gpu.benchmarks.results;
  results.push_back(gpu.burn.result);
  std::erase_if(results, [](const Result& result) { return !result.sms.slowest_pace(); });
  if (results.empty()) return skip("no arithmetic was measured");
  const Result worst = std::ranges::min(results, {}, [](const Result& result) { return result.sms.slowest_pace(); });
  if (const auto slow = worst.sms.slow_ones()) {
    return warn(formatted("{} in {}", *slow, worst.title()),
                "Each kernel waits for its slowest SM. If it is the same SM in a second run, tell the provider.");
  }
  return pass(formatted("the slowest of {} ran at {:.0f}% of the others' speed", counted(worst.sms.paces.size(), "SM"),
                        100 * *worst.sms.slowest_pace()));
}

std::map<std::string, double> own_rates_of(const LoadedGpu& gpu) {
  std::map<std::string, double> rates;
  if (gpu.burn.result.measured) rates[std::string(sustained_load)] = *gpu.burn.result.measured;
  for (const Result& result : gpu.benchmarks.results) {
    const Kind kind = result.test->kind;
    const bool is_own_work = kind == Kind::math || kind == Kind::tensor || kind == Kind::memory;
    if (result.measured && is_own_work) rates[result.title()] = *result.measured;
  }
  return rates;
}

Ruling judge_pace(const LoadedGpu& gpu, const LoadTest& test) {
  const std::map<std::string, double> shares = shares_of_siblings(gpu, test);
  if (shares.empty()) return skip("no other GPU of the same model was measured");
  const auto is_slow = [](const auto& entry) { return verdict_on_share(entry.second) != Verdict::pass; };
  const auto slow_count = std::ranges::count_if(shares, is_slow);
  if (slow_count == 0) return pass("as fast as the other GPUs of its model in arithmetic and memory");
  const auto& [title, share] = *std::ranges::min_element(shares, {}, [](const auto& entry) { return entry.second; });
  return {
      verdict_on_share(share),
      formatted("{:.0f}% of the other GPUs' rate in {}{}", 100 * share, title,
                slow_count > 1 ? formatted(", and slow in {} more of {} tests", slow_count - 1, shares.size()) : ""),
      "It will slow down multi-GPU jobs. Check its cooling and power limit."};
}

Ruling judge_xids_under_load(const Recording& recording) {
  const Ruling ruling = judge_xid_events(recording.xid_counts);
  const double unwatched = recording.seconds_without(xid_events);
  if (ruling.verdict != Verdict::pass || unwatched == 0) return ruling;
  return skip(formatted("Xids could not be watched for {:.1f} s", unwatched));
}

Ruling judge_new_ecc_errors(const Subject& across) {
  const Reading<double> uncorrected = across.growth("ecc.errors.uncorrected.volatile.total");
  if (!uncorrected) return skip(uncorrected.missing());
  if (*uncorrected > 0) return fail(formatted("new uncorrected ECC errors: {:.0f}", *uncorrected), do_not_trust_it);
  const double corrected = across.growth("ecc.errors.corrected.volatile.total").value_or(0);
  return pass(corrected > 0 ? formatted("new ECC errors: {:.0f}, all corrected", corrected) : "no new ECC error");
}

// The clock may still be rising at the first reading, so it is the one that the load itself measured.
Ruling judge_clocks_under_load(const LoadedGpu& gpu, const Subject& at_rest) {
  if (!gpu.burn.result.clock) return skip("the load did not measure its clock");
  Reading<std::uint64_t> reasons = std::uint64_t{0};
  for (const auto& [first, second] : gpu.under_load)
    reasons = combine(reasons, throttle::mask_of(second), std::bit_or<>());
  Gpu loaded = at_rest.gpu;
  loaded.set("clocks.current.sm", *gpu.burn.result.clock);
  loaded.set("clocks_event_reasons.active", reasons.map([](std::uint64_t bits) { return bits & ~throttle::idle; }));
  loaded.set("utilization.gpu", 100.0);
  return judge_clocks({loaded, nullptr, at_rest.evidence}, Load::ours);
}

void judge_readings_under_load(const LoadedGpu& gpu, const Subject& at_rest,
                               const std::function<void(std::string_view, Ruling)>& add) {
  if (gpu.under_load.empty()) {
    for (const std::string_view id : {"load.pcie", "load.clocks", "load.throttling"})
      add(id, skip("there was no reading under load"));
    return;
  }
  std::vector<Ruling> links;
  std::vector<Ruling> slowdowns;
  for (auto [loaded, next] : gpu.under_load) {
    loaded.keep_lasting_readings_of(at_rest.gpu);
    loaded.set("utilization.gpu", 100.0);  // a MIG parent has none
    const Subject subject{loaded, &next, at_rest.evidence};
    links.insert(links.end(), {judge_link_generation(subject), judge_link_width(subject)});
    slowdowns.push_back(judge_slowdown(subject));
  }
  add("load.pcie", gravest(links));
  add("load.clocks", judge_clocks_under_load(gpu, at_rest));
  if (gpu.hot_seconds.value_or(0) > std::max(harmless_hot_seconds, harmless_hot_share * gpu.burn.seconds)) {
    slowdowns.push_back(
        warn(formatted("heat lowered the clock for {:.1f} s of {:.0f} s", *gpu.hot_seconds, gpu.burn.seconds),
             advice::check_the_cooling));
  }
  Ruling ruling = gravest(slowdowns);
  if (const auto hottest = gpu.recording.whole().hottest) ruling.evidence += formatted("; {:.0f} °C at most", *hottest);
  add("load.throttling", ruling);
}

Ruling judge_completion(const LoadTest& test) {
  if (test.was_interrupted) return warn("the load test was interrupted", "Run it again, and let it finish.");
  for (const LoadedGpu& gpu : test.gpus) {
    if (gpu.benchmarks.refused)
      return warn(formatted("GPU {} was not tested: {}", gpu.benchmarks.index, *gpu.benchmarks.refused),
                  "Run it again once the GPU is free and working.");
  }
  if (std::ssize(test.gpus) < test.expected_gpus) {
    return warn(formatted("only {} of the {} expected GPUs were tested", test.gpus.size(), test.expected_gpus),
                "CUDA hides the rest: unset CUDA_VISIBLE_DEVICES, and run it again.");
  }
  return test.gpus.empty() ? warn("there is no GPU to test", "Fix the driver first.")
                           : pass(formatted("the load test ran for {:.0f} s", test.seconds));
}

}  // namespace

std::map<std::string, double> shares_of_siblings(const LoadedGpu& gpu, const LoadTest& test) {
  std::map<std::string, std::vector<double>> others;
  for (const LoadedGpu& other : test.gpus) {
    if (&other == &gpu || other.benchmarks.name != gpu.benchmarks.name) continue;
    for (const auto& [title, rate] : own_rates_of(other)) others[title].push_back(rate);
  }
  std::map<std::string, double> shares;
  for (const auto& [title, rate] : own_rates_of(gpu)) {
    const std::vector<double>& rates = others[title];
    const std::optional<double> usual = median(rates);
    if (!usual) continue;
    const double fastest = std::ranges::max(rates);
    shares[title] = rate / (rate < least_share_of_fastest * fastest ? fastest : *usual);
  }
  return shares;
}

Verdict verdict_on_share(double share_of_siblings) {
  if (share_of_siblings < failing_share_of_siblings) return Verdict::fail;
  return share_of_siblings < least_share_of_siblings ? Verdict::warn : Verdict::pass;
}

bool ran_to_its_end(const LoadTest& test) { return judge_completion(test).verdict == Verdict::pass; }

std::vector<Check> judge_load(const LoadTest& test, const Snapshot& before, const Snapshot& after) {
  std::vector<Check> checks{{judge_completion(test), "load", std::nullopt}};
  const Evidence span{.snapshot = before, .later = after, .seconds_between = test.seconds};
  const Evidence node_span{.snapshot = after, .seconds_between = test.seconds, .earlier_node = before.node};
  const Ruling of_ports = judge_port_errors(node_span);
  if (of_ports.applies && ran_to_its_end(test)) checks.push_back({of_ports, "load.rdma", std::nullopt});
  for (const LoadedGpu& gpu : test.gpus) {
    const std::int64_t index = gpu.benchmarks.index;
    const auto add = [&](std::string_view id, Ruling ruling) {
      checks.push_back({std::move(ruling), std::string(id), index});
    };
    const auto add_if_loaded = [&](std::string_view id, Ruling ruling) {
      add(id, gpu.benchmarks.refused ? skip("it did not run") : std::move(ruling));
    };
    const Subject across{*before.gpu(index), after.gpu(index), span};
    const catalog::Product product = catalog::Product::of(across.gpu);
    add("load.benchmarks", judge_benchmarks(gpu.benchmarks, product, test.was_interrupted && !gpu.memory_outcome));
    add("load.memory", judge_memory(gpu));
    add("load.sustained", judge_burn(gpu, product));
    add("load.sms", judge_sms(gpu));
    add("load.siblings", judge_pace(gpu, test));
    add_if_loaded("load.xid", judge_xids_under_load(gpu.recording));
    add_if_loaded("load.ecc", judge_new_ecc_errors(across));
    add_if_loaded("load.replays", judge_replays(across));
    const Ruling of_path = judge_path_errors(after.node.path_from(across.gpu.text("pci.bus_id")), node_span, true);
    if (of_path.applies) add_if_loaded("load.pcie_errors", of_path);
    add_if_loaded("load.nvlink", judge_nvlink_errors(across));
    judge_readings_under_load(gpu, across, add);
  }
  for (const Gpu& gpu : before.gpus) {
    const auto is_it = [&](const LoadedGpu& loaded) { return loaded.benchmarks.index == gpu.index(); };
    if (std::any_of(test.gpus.begin(), test.gpus.end(), is_it)) continue;
    for (const std::string_view id : {"load.benchmarks", "load.memory", "load.sustained"})
      checks.push_back({skip(Missing{Reason::hidden_from_cuda}), std::string(id), gpu.index()});
  }
  return checks;
}

}  // namespace gpufacts::health
