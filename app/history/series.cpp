#include "history/series.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "history/moment.hpp"
#include "model/throttle.hpp"

namespace gpufacts::history {
namespace {

using enum Column::Summary;

constexpr double tenth = 0.1;
constexpr double hundredth = 0.01;
constexpr double kibibyte = 1024;
constexpr double ten_thousand = 1e4;
constexpr double million = 1e6;
/// Sums of stored numbers must not overflow.
constexpr double largest_stored = 1e15;

// These lists are the file's format: a change takes a new version.
constexpr auto host_columns = std::to_array<Column>({
    {SystemKey("host.utilization.cpu"), hundredth},
    {SystemKey("host.memory.used"), mebibyte},
});

constexpr auto gpu_columns = std::to_array<Column>({
    {GpuKey("utilization.gpu"), hundredth},
    {GpuKey("utilization.memory"), hundredth},
    {GpuKey("utilization.encoder"), hundredth},
    {GpuKey("utilization.decoder"), hundredth},
    {GpuKey("activity.graphics"), hundredth},
    {GpuKey("activity.sm"), hundredth},
    {GpuKey("activity.occupancy"), hundredth},
    {GpuKey("activity.tensor"), hundredth},
    {GpuKey("activity.fp32"), hundredth},
    {GpuKey("activity.fp64"), hundredth},
    {GpuKey("activity.memory"), hundredth},
    {GpuKey("pcie.rx"), ten_thousand},
    {GpuKey("pcie.tx"), ten_thousand},
    {GpuKey("nvlink.rx"), ten_thousand},
    {GpuKey("nvlink.tx"), ten_thousand},
    {GpuKey("memory.used")},
    {GpuKey("memory.free")},
    {GpuKey("memory.unattributed"), kibibyte},
    {GpuKey("temperature.gpu")},
    {GpuKey("temperature.memory")},
    {GpuKey("temperature.gpu.tlimit")},
    {GpuKey("fan.speed"), hundredth},
    {GpuKey("power.draw"), hundredth},
    {GpuKey("clocks.current.sm"), million},
    {GpuKey("clocks.current.memory"), million},
    {GpuKey("clocks_event_reasons.active"), 1, any_bit},
});

constexpr auto process_columns = std::to_array<Column>({
    {ProcessKey("used_memory")},
    {ProcessKey("host_memory"), mebibyte},
    {ProcessKey("utilization.sm"), hundredth},
    {ProcessKey("utilization.cpu"), tenth},
    {ProcessKey("idle"), tenth, highest},
    {ProcessKey("seen_working"), 1, highest},
});

consteval const Field* of_process(ProcessKey key) { return &static_cast<const Field&>(key); }
constexpr std::array described_fields{
    of_process("pid"),      of_process("name"),          of_process("user"),           of_process("command"),
    of_process("started"),  of_process("container"),     of_process("container.name"), of_process("pod"),
    of_process("pod.name"), of_process("pod.namespace"), of_process("slurm_job"),      of_process("type")};

/// Of a minute.
std::vector<std::string> names_of(const Column& column) {
  if (column.summary == mean_and_highest) return {column.name(), column.name_of_highest()};
  return {column.name()};
}

std::string in_base_units(const std::string& name, double step) {
  if (step == 1) return ", " + name;
  return step < 1 ? formatted(", {0} / {1:.1f} AS {0}", name, 1 / step)
                  : formatted(", {0} * {1:.0f} AS {0}", name, step);
}

// SQLite has no aggregate for a bitwise or.
std::string any_bit_of(const std::string& name) {
  std::string sql;
  for (std::uint64_t bit = 1; bit <= throttle::reliability; bit <<= 1U) sql += formatted("max({} & {}) | ", name, bit);
  return formatted("{}max({})", sql, name);
}

std::string summary_of(const Column& column) {
  switch (column.summary) {
    case mean_and_highest: return formatted(", round(avg({0})), max({0})", column.name());
    case highest: return formatted(", max({})", column.name());
    default: return ", " + any_bit_of(column.name());
  }
}

std::string table_and_view(const Series& series, bool of_minutes) {
  std::string definitions = "time INTEGER";
  for (const std::string_view key : split(series.keys, ',')) {
    if (!key.empty()) definitions += formatted(",{} INTEGER", key);
  }
  std::string shown = formatted("time{}{}", series.keys, of_minutes ? ", seconds" : "");
  definitions += formatted("{}, reasons INTEGER", of_minutes ? ", seconds INTEGER" : "");
  for (const Column& column : series.columns) {
    for (const std::string& name : of_minutes ? names_of(column) : std::vector{column.name()}) {
      definitions += formatted(",\n  {} INTEGER", name);
      shown += in_base_units(name, column.step);
    }
  }
  return formatted(
      "CREATE TABLE packed_{0} ({1},\n  PRIMARY KEY (time{2})) WITHOUT ROWID;\n"
      "CREATE VIEW {0} AS SELECT {3}, reasons FROM packed_{0};\n",
      formatted("{}_{}", series.name, of_minutes ? "minutes" : "seconds"), definitions, series.keys, shown);
}

}  // namespace

Cell Column::packed(const Reading<Value>& reading) const {
  if (!reading || field.type() == Type::flag) return cell_of(reading);
  return std::int64_t{std::llround(std::clamp(as_number(*reading) / step, -largest_stored, largest_stored))};
}

Value Column::unpacked(double stored) const {
  if (field.type() == Type::flag) return stored != 0;
  // A hundredth has no exact binary form, but a hundred has.
  return step < 1 ? stored / std::round(1 / step) : stored * step;
}

std::string Column::name() const { return formatted("\"{}\"", field.name); }

std::string Column::name_of_highest() const {
  return summary == mean_and_highest ? formatted("\"{}.max\"", field.name) : name();
}

std::string Series::seconds_table() const { return formatted("packed_{}_seconds", name); }
std::string Series::minutes_table() const { return formatted("packed_{}_minutes", name); }

std::string Series::names() const {
  std::string all;
  for (const Column& column : columns) all += ", " + column.name();
  return all;
}

std::string Series::schema() const { return table_and_view(*this, false) + table_and_view(*this, true); }

std::string Series::insertion() const {
  std::string places = "?, ?";
  for (auto left = std::ssize(columns) + std::ranges::count(keys, ','); left > 0; --left) places += ", ?";
  return formatted("INSERT OR REPLACE INTO {} VALUES ({})", seconds_table(), places);
}

// A column that a whole minute lacks was missing in each second, so any second's reasons explain it.
std::string Series::roll_up() const {
  std::string summaries;
  for (const Column& column : columns) summaries += summary_of(column);
  return formatted(
      "INSERT OR REPLACE INTO {0} SELECT ?1{2}, count(*), max(reasons){3} FROM {1} "
      "WHERE time >= ?1 AND time < ?1 + {4} GROUP BY time / {4}{2}",
      minutes_table(), seconds_table(), keys, summaries, minute);
}

Series host_series() { return {"host", "", host_columns}; }
Series gpu_series() { return {"gpu", ", gpu, mig", gpu_columns}; }
Series process_series() { return {"process", ", process", process_columns}; }

std::span<const Field* const> process_description() { return described_fields; }

std::string process_description_names() {
  std::string all;
  for (const Field* field : described_fields) all += formatted(", \"{}\"", field->name);
  return all;
}

Cell cell_of(const Reading<Value>& reading) {
  if (!reading) return {};
  if (const auto* flag = std::get_if<bool>(&*reading)) return std::int64_t{*flag ? 1 : 0};
  if (const auto* integer = std::get_if<std::int64_t>(&*reading)) return *integer;
  if (const auto* real = std::get_if<double>(&*reading)) return *real;
  return std::get<std::string>(*reading);
}

std::optional<Value> value_in(const Row& row, int column, const Field& field) {
  switch (field.type()) {
    case Type::text: return row.text(column);
    case Type::real: return row.number(column);
    default: return row.integer(column);  // a record makes a flag of it
  }
}

}  // namespace gpufacts::history
