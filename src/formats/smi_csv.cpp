#include "formats/smi_csv.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/written_time.hpp"
#include "formats/csv.hpp"
#include "formats/smi_values.hpp"

namespace gpufacts::smi {
namespace {

struct Notation {
  Unit unit;
  std::string_view name_part;  ///< The row holds for the fields whose name has this in it.
  std::string_view symbol;
  double size;
  int decimals;
};

// The first row that fits wins. A number that none fits is written bare.
constexpr std::array notations{
    Notation{Unit::percent, "activity.", "%", 1, 1},
    Notation{Unit::percent, "edpp_", "%", 1, 2},
    Notation{Unit::percent, "power_smoothing.", "%", 1, 2},
    Notation{Unit::percent, "", "%", 1, 0},
    Notation{Unit::watts_per_second, "", "W/s", 1, 2},
    Notation{Unit::watts, "", "W", 1, 2},
    Notation{Unit::joules, "", "J", 1, 3},
    Notation{Unit::hertz, "", "MHz", 1e6, 0},
    Notation{Unit::bytes, "cuda.", "B", 1, 0},
    Notation{Unit::bytes, "cache.", "KiB", 1024, 0},
    Notation{Unit::bytes, "", "MiB", mebibyte, 0},
    Notation{Unit::seconds, "encoder.", "", 1e-6, 0},
    Notation{Unit::seconds, "power_smoothing.", "ms", 1e-3, 0},
    Notation{Unit::seconds, "clocks_event_reasons_counters.", "us", 1e-6, 0},
    Notation{Unit::seconds, "bbx.", "seconds", 1, 0},
    Notation{Unit::seconds, "", "s", 1, 0},
    Notation{Unit::bytes_per_second, "peak.", "GB/s", 1e9, 1},
    Notation{Unit::bytes_per_second, "", "MB/s", 1e6, 1},
    Notation{Unit::flops, "", "TFLOP/s", 1e12, 2},
    Notation{Unit::ops, "", "TOP/s", 1e12, 2},
};

Notation notation_of(const Field& field) {
  for (const Notation& row : notations) {
    if (row.unit == field.unit && contains(field.name, row.name_part)) return row;
  }
  return {field.unit, "", "", 1, 0};
}

struct AppColumn {
  std::string_view header;
  Scope scope;
  std::string_view field;
};

// The fields of a process that nvidia-smi names otherwise, and those that it takes from the GPU.
constexpr std::array app_columns{
    AppColumn{"process_name", Scope::process, "name"},  AppColumn{"used_gpu_memory", Scope::process, "used_memory"},
    AppColumn{"timestamp", Scope::system, "timestamp"}, AppColumn{"gpu_name", Scope::gpu, "name"},
    AppColumn{"gpu_bus_id", Scope::gpu, "pci.bus_id"},  AppColumn{"gpu_serial", Scope::gpu, "serial"},
    AppColumn{"gpu_uuid", Scope::gpu, "uuid"},
};

std::string_view header_name(Subject subject, const Field& field, std::string_view typed) {
  // To nvidia-smi, the versions' new names are fields of their own.
  if (field.scope == Scope::system && typed == field.alias) return field.alias;
  for (const AppColumn& column : app_columns) {
    if (subject == Subject::compute_apps && column.scope == field.scope && column.field == field.name)
      return column.header;
  }
  return field.name;
}

std::string_view missing_words(const Field& field, const Missing& why) {
  if (why.reason == Reason::gpu_lost) return why == needs_reset() ? "[GPU requires reset]" : "[GPU is lost]";
  if (why.reason == Reason::no_permission) return "[Insufficient Permissions]";
  if (why.reason == Reason::driver_error) return "[Unknown Error]";
  if (why == withdrawn()) return "[Requested functionality has been deprecated]";
  if (field.scope == Scope::process && field.name == "name") return "[Not Found]";
  return field.name.starts_with("fabric.") || field.name == "temperature.memory" ? "N/A" : "[N/A]";
}

std::string_view flag_words(bool on, Unit unit) {
  if (unit == Unit::enabled) return on ? "Enabled" : "Disabled";
  if (unit == Unit::active) return on ? "Active" : "Not Active";
  return on ? "Yes" : "No";
}

std::string cell_of(const Field& field, const Reading<Value>& reading, bool with_unit) {
  if (!reading) return std::string(missing_words(field, reading.missing()));
  if (const bool* on = std::get_if<bool>(&*reading)) return std::string(flag_words(*on, field.unit));
  if (const auto* text = std::get_if<std::string>(&*reading)) {
    const auto time = field.name == "timestamp" ? moment_of_timestamp(*text) : std::nullopt;
    return time ? local_timestamp(*time) : csv_cell(*text, CsvDialect::nvidia_smi);
  }
  if (field.unit >= Unit::number && field.unit <= Unit::hex16) return display(*reading, field.unit);
  const Notation notation = notation_of(field);
  const double scaled = as_number(*reading) / notation.size;
  const std::string number =
      formatted("{:.{}f}", field.unit == Unit::bytes ? std::ceil(scaled) : scaled, notation.decimals);
  return with_unit && !notation.symbol.empty() ? formatted("{} {}", number, notation.symbol) : number;
}

}  // namespace

const Field* queried_field(Subject subject, std::string_view name) {
  if (subject == Subject::gpus) {
    const Field* field = find_field(Scope::gpu, name);
    return field != nullptr ? field : find_field(Scope::system, name);
  }
  for (const AppColumn& column : app_columns) {
    if (column.header == name) return find_field(column.scope, column.field);
  }
  return find_field(Scope::process, name);
}

Reading<Value> value_in_cell(std::string_view cell, const Field& field) {
  const bool is_scaled = field.type() != Type::text && field.type() != Type::flag &&
                         (field.unit < Unit::number || field.unit > Unit::hex16);
  const Notation notation = notation_of(field);
  const std::string_view bare =
      cell.ends_with(notation.symbol) ? cell.substr(0, cell.size() - notation.symbol.size()) : cell;
  const std::optional<double> number = is_scaled ? parse_real(trim(bare)) : std::nullopt;
  return number ? Value(*number * notation.size) : value_in(cell, field);
}

std::vector<std::string_view> query_names(Subject subject) {
  std::vector<std::string_view> names;
  for (const Field& field : field_table) {
    for (const std::string_view name : {field.name, field.alias}) {
      if (queried_field(subject, name) == &field) names.push_back(name);
    }
  }
  return names;
}

bool Query::add_column(std::string_view name) {
  const Field* field = queried_field(subject, name);
  if (field != nullptr) columns.push_back({field, header_name(subject, *field, name)});
  return field != nullptr;
}

FieldSet Query::fields() const {
  FieldSet fields;
  for (const Column& column : columns) fields.add(*column.field);
  if (subject == Subject::compute_apps) fields.add({"mig.profile"}).add<Scope::process>({"pid", "type"});
  return fields;
}

std::string Query::header() const {
  std::vector<std::string> cells;
  for (const auto& [field, name] : columns) {
    const std::string_view symbol = notation_of(*field).symbol;
    cells.push_back(formatted("{}{}", name, symbol.empty() ? "" : formatted(" [{}]", symbol)));
  }
  return join(cells, ", ");
}

std::vector<std::string> Query::rows(const Snapshot& snapshot) const {
  std::vector<std::string> lines;
  const auto add_row = [&](const Record& gpu, const Record& process) {
    std::vector<std::string> cells;
    for (const Column& column : columns) {
      const Field& field = *column.field;
      const Record& record = field.scope == Scope::gpu       ? gpu
                             : field.scope == Scope::process ? process
                                                             : snapshot.system;
      cells.push_back(cell_of(field, record.get(field), with_units));
    }
    lines.push_back(join(cells, ", "));
  };
  for (const Gpu& gpu : snapshot.gpus) {
    const auto add_processes = [&](const Gpu& holder) {
      for (const Process& process : holder.listed_processes()) {
        if (process.text("type") != std::string("graphics")) add_row(gpu, process);
      }
    };
    if (subject == Subject::gpus) {
      add_row(gpu, {});
      continue;
    }
    add_processes(gpu);
    std::for_each(gpu.mig.begin(), gpu.mig.end(), add_processes);
  }
  return lines;
}

FieldSet list_fields() { return {"name", "uuid", "mig.profile"}; }

std::vector<std::string> list_gpus(const Snapshot& snapshot) {
  const auto cell = [](const Gpu& gpu, GpuKey key) { return cell_of(key, gpu[key], false); };
  std::vector<std::string> lines;
  for (const Gpu& gpu : snapshot.gpus) {
    lines.push_back(formatted("GPU {}: {} (UUID: {})", gpu.index(), cell(gpu, "name"), cell(gpu, "uuid")));
    for (const Gpu& instance : gpu.mig) {
      lines.push_back(formatted("  MIG {:<11} Device {:2}: (UUID: {})", cell(instance, "mig.profile"), instance.index(),
                                cell(instance, "uuid")));
    }
  }
  return lines;
}

}  // namespace gpufacts::smi
