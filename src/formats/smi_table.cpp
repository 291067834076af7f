#include "formats/smi_table.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/written_time.hpp"
#include "formats/line_prefix.hpp"
#include "formats/pasted_lines.hpp"
#include "formats/saved_limits.hpp"
#include "formats/smi_log.hpp"
#include "formats/smi_table_rows.hpp"

namespace gpufacts::smi {
namespace {

/// Every layout has it once, above the GPUs.
constexpr std::string_view heading = "Volatile Uncorr. ECC";
constexpr std::string_view title = "NVIDIA-SMI ";
/// From the time above a table to its heading, with the longest prefixes.
constexpr std::size_t longest_head = 2000;

/// Where the table with its heading at that place begins: at the time above its title, if that is there.
std::size_t start_of_table(std::string_view text, std::size_t place, std::size_t earliest) {
  earliest = std::max(earliest, place - std::min(place, longest_head));
  const std::string_view above = text.substr(earliest, place - earliest);
  const std::string_view head = above.substr(0, above.rfind(title));
  // The time and the title take a line each, and the border two where it was wrapped.
  constexpr int lines_of_a_head = 4;
  std::size_t lines_up = head.size();
  for (int line = 0; line < lines_of_a_head && lines_up != nowhere; ++line)
    lines_up = lines_up == 0 ? nowhere : head.rfind('\n', lines_up - 1);
  const std::size_t nearest = lines_up == nowhere ? 0 : lines_up;
  const std::string_view time = time_of_table(head.substr(nearest));
  if (!time.empty()) return static_cast<std::size_t>(time.data() - text.data());
  // A paste may have lost its line ends.
  return earliest + (contains(head, "\n") ? head.rfind('\n') + 1 : std::min(head.rfind('|'), head.size()));
}

/// What stands before the bar of the title's line.
LinePrefix source_of(std::string_view table) {
  const std::string_view head = table.substr(0, table.find(title));
  const std::string_view line = head.substr(head.rfind('\n') + 1);
  return LinePrefix(head.size() == table.size() ? "" : line.substr(0, line.find_last_not_of("| \"") + 1));
}

// People often leave out the box of processes, but each box ends in a border. A prefix may have bars of its own.
bool is_whole(std::string_view table) {
  const std::size_t border = table.rfind("--+");
  if (border == nowhere) return false;
  const std::vector<std::string_view> lines = split(table.substr(table.rfind('\n', border) + 1, longest_head), '\n');
  const auto bars_in = [](std::string_view line) { return std::ranges::count(line, '|'); };
  return lines.size() < 2 || bars_in(lines[1]) <= bars_in(lines[0]);
}

std::string_view flag_for(std::string_view word) {
  if (word.ends_with('*')) word.remove_suffix(1);
  return word == "On" ? "Enabled" : word == "Off" ? "Disabled" : word;
}

std::string_view compute_mode_for(std::string_view words) {
  return words == "E. Process" ? "Exclusive_Process" : words == "E. Thread" ? "Exclusive_Thread" : words;
}

Element parent(std::string name, std::vector<Element> children) { return {std::move(name), "", std::move(children)}; }

Element memory_element(const MemoryCell& memory) {
  return parent("fb_memory_usage", {{"used", memory.used}, {"total", memory.total}});
}

// One cell gives the count of errors, or the mode where there is no count.
void add_ecc(Element& gpu, std::string_view cell) {
  if (cell.ends_with('*')) cell.remove_suffix(1);
  const bool is_a_count = parse_integer(cell).has_value();
  const std::string_view count = cell == "On" || cell == "Off" ? "N/A" : cell;
  gpu.children.push_back(parent("ecc_mode", {{"current", is_a_count ? "Enabled" : flag_for(cell)}}));
  gpu.children.push_back(parent("ecc_errors", {parent("volatile", {parent("double_bit", {{"total", count}})})}));
}

Element instances_of(const GpuRow& gpu, const TableRows& rows) {
  Element list{"mig_devices"};
  for (const InstanceRow& row : rows.instances) {
    if (row.gpu != gpu.index) continue;
    list.children.push_back(
        parent("mig_device", {{"index", row.index},
                              {"gpu_instance_id", row.gpu_instance},
                              {"compute_instance_id", row.compute_instance},
                              memory_element(row.memory),
                              parent("device_attributes", {parent("shared", {{"multiprocessor_count", row.sms}})})}));
  }
  return list;
}

Element processes_of(const GpuRow& gpu, const TableRows& rows) {
  Element list{"processes"};
  for (const ProcessRow& row : rows.processes) {
    if (row.gpu != gpu.index) continue;
    if (row.pid.empty()) return {"processes", row.name};
    list.children.push_back(parent("process_info", {{"pid", row.pid},
                                                    {"type", row.type},
                                                    {"name", row.name},
                                                    {"used_memory", row.memory},
                                                    {"gpu_instance_id", row.gpu_instance},
                                                    {"compute_instance_id", row.compute_instance}}));
  }
  return list;
}

/// As `nvidia-smi -q` would report it.
Element element_for(const GpuRow& row, const TableRows& rows) {
  Element gpu =
      parent("gpu", {{"product_name", row.name},
                     {"id", row.address},
                     {"display_active", flag_for(row.display)},
                     {"fan_speed", row.fan},
                     {"performance_state", row.pstate},
                     {"compute_mode", compute_mode_for(row.compute_mode)},
                     parent("temperature", {{"gpu_temp", row.temperature}}),
                     parent("power_readings", {{"power_draw", row.power}, {"current_power_limit", row.power_limit}}),
                     parent("utilization", {{"gpu", row.utilization}}),
                     parent("mig_mode", {{"current", flag_for(row.mig)}}),
                     memory_element(row.memory),
                     instances_of(row, rows)});
  gpu.children.push_back(is_among(row.mode, "TCC WDDM MCDM") ? parent("driver_model", {{"current", row.mode}})
                                                             : Element{"persistence_mode", flag_for(row.mode)});
  add_ecc(gpu, row.ecc);
  if (rows.lists_processes) gpu.children.push_back(processes_of(row, rows));
  return gpu;
}

}  // namespace

bool has_a_table(std::string_view text) {
  // Only the cells after a heading or a border can be a row, and a long file may have millions of others.
  constexpr std::size_t reach = 8192;
  const std::size_t start = std::min({text.find(heading), text.find("|====="), text.find("MiB /")});
  if (start == nowhere) return false;
  const std::size_t from = start - std::min(start, longest_head);
  return !rows_of_table(text.substr(from, reach), 1).gpus.empty() ||
         (contains(text, heading) && !rows_of_table(text.substr(text.find(heading), reach), 1).gpus.empty());
}

std::vector<SavedDocument> tables_in(std::string_view text) {
  std::vector<std::size_t> starts;
  std::size_t earliest = 0;
  for (std::size_t at = text.find(heading); at != nowhere; at = text.find(heading, earliest)) {
    starts.push_back(start_of_table(text, at, earliest));
    earliest = at + heading.size();
  }
  if (starts.empty()) starts.push_back(0);
  std::vector<SavedDocument> tables;
  std::size_t end_before = 0;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const bool is_last = i + 1 == starts.size();
    const std::string_view part = text.substr(starts[i], is_last ? nowhere : starts[i + 1] - starts[i]);
    const std::string_view table = part.substr(0, part.rfind('|') + 1);
    if (!tables.empty() && source_of(table).source() != source_of(tables.back().text).source()) {
      const LinePrefix one = source_of(tables.back().text);
      if (!one.source().empty() && !source_of(table).source().empty()) refuse_sources(one, source_of(table));
    }
    tables.push_back({table, is_whole(part), text.substr(end_before, starts[i] - end_before), is_last ? part : table});
    end_before = starts[i] + table.size();
  }
  return tables;
}

std::string_view time_of_table(std::string_view table) {
  const std::string_view head = table.substr(0, std::min(table.find(title), longest_head));
  for (const std::string_view day : {"Mon ", "Tue ", "Wed ", "Thu ", "Fri ", "Sat ", "Sun "}) {
    const std::size_t at = head.rfind(day);
    if (at != nowhere && time_at_start(head.substr(at), time_pattern)) return head.substr(at);
  }
  return {};
}

TableOutline outline_of_table(std::string_view table) {
  TableOutline outline;
  for (std::size_t at = table.find("ERR!"); at != nowhere; at = table.find("ERR!", at + 1)) ++outline.error_cells;
  for (const GpuRow& row : rows_of_table(table, RowLimits().gpus).gpus) {
    outline.indices.insert(row.index);
    outline.counts_ecc_errors |= parse_integer(row.ecc) > 0;
    if (row.name != "ERR!") outline.names.insert(row.name);
    // Older drivers write a shorter domain.
    if (PciAddress::parse(row.address)) outline.buses.insert(row.address.substr(row.address.find(':') + 1));
  }
  return outline;
}

Snapshot snapshot_from_table(std::string_view table) {
  const std::string one_line = unwrapped_table(table);
  const TableRows rows = rows_of_table(one_line, RowLimits().gpus + 1);
  if (rows.gpus.empty()) throw Error(ErrorCode::bad_input, "its table has no row of a GPU");
  if (std::ranges::adjacent_find(rows.gpus, std::greater_equal(), &GpuRow::index) != rows.gpus.end())
    throw Error(ErrorCode::bad_input, "it has rows of several tables, but not their headings; save one whole table");
  Element log = parent("", {{"driver_version", rows.driver_version},
                            {"cuda_version", rows.cuda_version},
                            {"timestamp", time_of_table(table)}});
  for (const GpuRow& row : rows.gpus) log.children.push_back(element_for(row, rows));
  Snapshot snapshot = snapshot_from_log(log);
  for (std::size_t i = 0; i < rows.gpus.size(); ++i) snapshot.gpus[i].set("index", rows.gpus[i].index);
  return snapshot;
}

}  // namespace gpufacts::smi
