#include "formats/sample_json.hpp"

#include <cmath>

#include "base/format.hpp"
#include "formats/json_object.hpp"
#include "formats/snapshot_json.hpp"

namespace gpufacts {
namespace {

constexpr std::string_view sample_format = "gpufacts.sample";
constexpr int sample_version = 1;

constexpr auto meter_sums = std::to_array<std::pair<std::string_view, Integral Sums::*>>({
    {"energy", &Sums::energy},
    {"throttled", &Sums::throttled},
    {"throttled.power", &Sums::throttled_by_power},
    {"throttled.thermal", &Sums::throttled_by_heat},
});

Json number_json(double number) { return {Value(number)}; }
Json numbers_json(std::initializer_list<double> numbers) { return {json_array(numbers, number_json)}; }
Json reason_json(const std::optional<Missing>& why) { return why ? Json{Value(why->text())} : Json{}; }

Json sums_json(const Sums& sums) {
  JsonObject object;
  const auto add = [&](std::string_view name, const Integral& sum) {
    if (sum != Integral{}) object.add(name, numbers_json({sum.value, sum.seconds}));
  };
  for (const Field* field : averaged_fields) add(field->name, sums.of(*field));
  for (const auto& [name, member] : meter_sums) add(name, sums.*member);
  return object.done();
}

Sums sums_in(const JsonPart& node) {
  const auto read = [&](std::string_view name) {
    if (!node.has(name)) return Integral{};
    const std::vector<JsonPart> both = node[name].items(2);
    return Integral{.value = both[0].number(), .seconds = both[1].number()};
  };
  Sums sums;
  for (const Field* field : averaged_fields) sums.of(*field) = read(field->name);
  for (const auto& [name, member] : meter_sums) sums.*member = read(name);
  return sums;
}

EnergyState energy_in(const JsonPart& node) {
  EnergyState energy{.until = node["until"].number(), .trouble = node["trouble"].reason()};
  const std::vector<JsonPart> uses = node["methods"].items(energy.methods.size());
  for (std::size_t method = 0; method < uses.size(); ++method) {
    const JsonPart& use = uses[method];
    energy.methods.at(method) = {.until = use["until"].number(),
                                 .resolution = use["resolution"].number(),
                                 .includes_cpu = use["includes_cpu"].as<bool>("true or false")};
  }
  return energy;
}

void read_xids(const JsonPart& node, Sample& sample) {
  sample.xid_trouble = node["trouble"].reason();
  for (const JsonPart& count : node["counts"].items()) {
    sample.xid_counts[count["code"].whole<int>()] = count["count"].whole<std::uint64_t>();
  }
  for (const JsonPart& xid : node["recent"].items()) sample.recent_xids.push_back(xid_in(xid));
}

}  // namespace

Json xid_json(const Xid& xid) { return JsonObject().add("code", xid.code).add("time", utc_timestamp(xid.time)).done(); }

Xid xid_in(const JsonPart& node) { return {.code = node["code"].whole<int>(), .time = node["time"].time()}; }

Json to_json(const Sample& sample) {
  const auto use_json = [](const EnergyState::Use& use) {
    return JsonObject()
        .add("until", use.until)
        .add("resolution", use.resolution)
        .add("includes_cpu", use.includes_cpu)
        .done();
  };
  const auto step_json = [](const PowerStep& step) { return numbers_json({step.start, step.end, step.watts}); };
  const auto count_json = [](const auto& count) {
    return JsonObject().add("code", count.first).add("count", count.second).done();
  };
  return JsonObject(sample_format, sample_version)
      .add("time", utc_timestamp(sample.time))
      .add("clock", sample.clock)
      .add("silent_seconds", sample.silent_seconds)
      .add("delay", reason_json(sample.delay))
      .add("gpu", gpu_json(sample.gpu))
      .add("sums", sums_json(sample.sums))
      .add("energy", JsonObject()
                         .add("until", sample.energy.until)
                         .add("trouble", reason_json(sample.energy.trouble))
                         .add("methods", json_array(sample.energy.methods, use_json))
                         .done())
      .add("new_power", json_array(sample.new_power, step_json))
      .add("throttle_seen_at", json_array(sample.throttle_seen_at, number_json))
      .add("xids", JsonObject()
                       .add("trouble", reason_json(sample.xid_trouble))
                       .add("counts", json_array(sample.xid_counts, count_json))
                       .add("recent", json_array(sample.recent_xids, xid_json))
                       .done())
      .done();
}

Sample sample_from_json(const Json& document) {
  const JsonPart root(document, "sample");
  if (root["format"].as<std::string>("text") != sample_format)
    root["format"].refuse(formatted("must be \"{}\"", sample_format));
  if (root["version"].number() > sample_version) root.refuse("is of a newer version than this gpufacts reads");
  Sample sample{.time = root["time"].time(),
                .clock = root["clock"].number(),
                .gpu = gpu_from_json(root["gpu"].json(), "sample.gpu"),
                .silent_seconds = root["silent_seconds"].number(),
                .delay = root["delay"].reason(),
                .sums = sums_in(root["sums"]),
                .energy = energy_in(root["energy"])};
  for (const JsonPart& step : root["new_power"].items()) {
    const std::vector<JsonPart> parts = step.items(3);
    sample.new_power.push_back({.start = parts[0].number(), .end = parts[1].number(), .watts = parts[2].number()});
  }
  const std::vector<JsonPart> times = root["throttle_seen_at"].items(sample.throttle_seen_at.size());
  std::transform(times.begin(), times.end(), sample.throttle_seen_at.begin(), std::mem_fn(&JsonPart::number));
  read_xids(root["xids"], sample);
  return sample;
}

}  // namespace gpufacts
