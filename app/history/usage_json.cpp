#include "history/usage_json.hpp"

#include "formats/json_part.hpp"

namespace gpufacts::history {
namespace {

std::string_view name_of(UsageKey by) { return usage_key_names.at(static_cast<std::size_t>(by)); }

template <class Gpus>
Json::Array names_json(const std::map<std::string, Gpus>& hosts) {
  return json_array(hosts, [](const auto& host) { return text_json(host.first); });
}

void add_job(JsonObject& object, const UsageRow& row) {
  std::optional<std::string> start;
  std::optional<std::string> end;
  if (row.is_named() && row.amounts.held) {
    start = utc_timestamp(wall_time_at(row.amounts.held->start));
    end = utc_timestamp(wall_time_at(row.amounts.held->end));
  }
  object.add_or_null("user", unless_empty(row.is_named() ? join({row.users.begin(), row.users.end()}, ", ") : ""))
      .add_or_null("start", start)
      .add_or_null("end", end)
      .add("gpu_count", row.gpu_count())
      .add("utilization.gpu", row.utilization())
      .add("utilization_coverage", row.coverage_of(row.amounts.utilization))
      .add("activity.sm", row.activity())
      .add("activity_coverage", row.coverage_of(row.amounts.activity))
      .add("unused_seconds", row.unused_seconds());
}

Json row_json(const UsageRow& row, UsageKey by) {
  JsonObject object;
  object.add_or_null(name_of(by), row.key)
      .add("gpu_seconds", row.amounts.gpu_seconds)
      .add("idle_seconds", row.idle_seconds())
      .add("idle_coverage", row.coverage_of(row.amounts.idle))
      .add("energy", row.energy())
      .add("energy_coverage", row.coverage_of(row.amounts.energy))
      .add("memory.peak", row.peak_memory().map([](double bytes) { return std::llround(std::min(bytes, 0x1p62)); }));
  if (by == UsageKey::job) add_job(object, row);
  return object.add("hosts", names_json(row.hosts)).done();
}

UsageRow row_in(const JsonPart& part, UsageKey by, const std::string& host) {
  UsageRow row;
  if (const auto key = part.find(name_of(by)))
    row.key = by == UsageKey::gpu ? Value(key->whole<int>()) : Value(key->as<std::string>("text"));
  Amounts& amounts = row.amounts;
  amounts.gpu_seconds = part["gpu_seconds"].number();
  const auto sum = [&](std::string_view key, std::string_view coverage, bool is_a_mean) -> Integral {
    const std::optional<JsonPart> value = part.find(key);
    if (!value) return {};
    const double seconds = amounts.gpu_seconds * part[coverage].number();
    return {value->number() * (is_a_mean ? seconds : 1), seconds};
  };
  amounts.idle = sum("idle_seconds", "idle_coverage", false);
  amounts.energy = sum("energy", "energy_coverage", false);
  amounts.utilization = sum("utilization.gpu", "utilization_coverage", true);
  amounts.activity = sum("activity.sm", "activity_coverage", true);
  if (const auto start = part.find("start")) amounts.held = {second_of(start->time()), second_of(part["end"].time())};
  if (const auto peak = part.find("memory.peak")) row.peak_bytes = peak->number();
  if (const auto user = part.find("user")) row.users.insert(user->as<std::string>("text"));
  // Only their number is known, and only that is shown.
  std::set<std::int64_t>& gpus = row.hosts[host];
  const std::size_t count = by == UsageKey::job ? part["gpu_count"].whole<std::uint8_t>() : 1;
  while (gpus.size() < count) gpus.insert(std::ssize(gpus));
  return row;
}

}  // namespace

JsonObject to_json(const UsageReport& report) {
  return JsonObject("gpufacts.usage", 1)
      .add("since", utc_timestamp(wall_time_at(report.period.start)))
      .add("until", utc_timestamp(wall_time_at(report.period.end)))
      .add("by", name_of(report.by))
      .add("hosts", names_json(report.hosts))
      .add("gpu_count", report.gpu_count())
      .add("gpu_seconds", report.gpu_seconds())
      .add("not_recorded_seconds", report.not_recorded_seconds())
      .add("skipped_seconds", std::llround(report.skipped_seconds))
      .add("lacks_allocations", report.lacks_allocations)
      .add("rows", json_array(report.rows, [&](const UsageRow& row) { return row_json(row, report.by); }));
}

UsageReport usage_from_json(const Json& document, UsageKey by, const std::string& host) {
  const JsonPart whole(document, "");
  if (!whole.has("hosts")) throw Error(ErrorCode::failed, "adding up its usage takes gpufacts 0.2.0 or later there");
  UsageReport report{.by = by,
                     .period = {second_of(whole["since"].time()), second_of(whole["until"].time())},
                     .hosts = {{host, whole["gpu_count"].whole<int>()}},
                     .skipped_seconds = whole["skipped_seconds"].number(),
                     .lacks_allocations = whole["lacks_allocations"].as<bool>("true or false")};
  for (const JsonPart& row : whole["rows"].items()) report.rows.push_back(row_in(row, by, host));
  return report;
}

}  // namespace gpufacts::history
