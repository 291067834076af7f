#include "model/outage.hpp"

#include "base/format.hpp"

namespace gpufacts {
namespace {

struct FieldSource {
  Source source;
  GpuKey key;  ///< One field that stands for all that fail with it.
};

constexpr Source energy_source{"energy", "energy"};
constexpr auto field_sources = std::to_array<FieldSource>({
    {{"activity", "activity"}, "activity.sm"},
    {{"pcie", "PCIe traffic"}, "pcie.rx"},
    {{"utilization", "utilisation"}, "utilization.gpu"},
    {{"clock", "clock"}, "clocks.current.sm"},
    {{"throttling", "throttling"}, "clocks_event_reasons.active"},
    {{"memory", "memory use"}, "memory.used"},
    {{"temperature", "temperature"}, "temperature.gpu"},
    {{"ecc", "count of ECC errors"}, "ecc.errors.uncorrected.volatile.total"},
});

std::string what_happened(const Outage& outage, std::int64_t gpu) {
  if (outage.source != whole_gpu) return formatted("GPU {}'s {} could not be read", gpu, outage.source.label);
  switch (outage.why.reason) {
    case Reason::gpu_lost: return formatted("GPU {} was lost", gpu);
    case Reason::timed_out: return formatted("GPU {} did not answer", gpu);
    default: return formatted("GPU {} could not be read", gpu);
  }
}

}  // namespace

std::optional<Source> source_named(std::string_view id) {
  for (const Source& source : {whole_gpu, process_list, xid_events, energy_source}) {
    if (source.id == id) return source;
  }
  for (const FieldSource& of_field : field_sources) {
    if (of_field.source.id == id) return of_field.source;
  }
  return std::nullopt;
}

std::vector<SourceState> source_states(const Sample& sample) {
  std::vector<SourceState> states{{whole_gpu, sample.gpu.fault()}};
  if (states.front().trouble) return states;
  const auto add = [&](Source source, const std::optional<Missing>& trouble) {
    // A source that waits for its retry still says that the GPU is lost, which is the whole GPU's news.
    constexpr std::array no_news{Reason::not_read, Reason::no_data, Reason::gpu_lost};
    if (!trouble || std::ranges::count(no_news, trouble->reason) == 0) states.push_back({source, trouble});
  };
  add(energy_source, sample.energy.trouble);
  for (const auto& [source, key] : field_sources) add(source, why_missing(sample.gpu[key]));
  add(process_list, sample.gpu.why_no_processes());
  add(xid_events, sample.xid_trouble);
  return states;
}

Problem Outage::as_problem(std::int64_t gpu_index) const {
  const bool has_lost_the_gpu = source == whole_gpu && is_gone(why);
  const std::string when =
      spells == 1 ? formatted("from {:.1f} s on", start) : formatted("in {} spells from {:.1f} s on", spells, start);
  const std::string message = formatted("{} for {:.1f} s, {}{}.", what_happened(*this, gpu_index), seconds, when,
                                        has_lost_the_gpu ? "" : formatted(" ({})", why.text()));
  return Problem::of(
      ProblemKind::outage, message,
      has_lost_the_gpu ? "`gpufacts check` says what to do." : "Figures leave out the time that was not measured.");
}

}  // namespace gpufacts
