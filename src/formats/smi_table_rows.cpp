#include "formats/smi_table_rows.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "base/pci.hpp"
#include "base/text.hpp"
#include "formats/saved_limits.hpp"

namespace gpufacts::smi {
namespace {

using Words = std::vector<std::string_view>;
using CellSpan = std::span<const std::string_view>;

constexpr std::size_t longest_cell = 200;
/// Between the last cell of a line and the first of the next, a prefix may have bars of its own.
constexpr std::size_t most_cells_between_lines = 4;
constexpr std::size_t cells_in_a_line = 3;

Words words_of(std::string_view cell) {
  constexpr std::size_t usual_words_in_a_cell = 8;
  Words words;
  if (cell.size() > longest_cell) return words;
  words.reserve(usual_words_in_a_cell);
  for (std::string_view word = take_word(cell = trim(cell)); !word.empty(); word = take_word(cell))
    words.push_back(word);
  return words;
}

/// The text from one word to another, both included.
std::string_view spanning(std::string_view first, std::string_view last) {
  return {first.data(), last.data() + last.size()};
}

std::optional<std::int64_t> index_in(const Words& words) {
  const auto index = words.empty() ? std::nullopt : parse_integer(words.front());
  return index >= 0 && index <= largest_gpu_index ? index : std::nullopt;
}

/// "56W / 400W". A single text, such as "Not Supported", holds for both.
std::pair<std::string_view, std::string_view> halves_of(std::string_view text) {
  const std::size_t slash = text.find(" / ");
  if (slash == std::string_view::npos) return {trim(text), trim(text)};
  return {trim(text.substr(0, slash)), trim(text.substr(slash + 3))};
}

MemoryCell memory_in(std::string_view cell) {
  const auto [used, total] = halves_of(cell);
  return {used, total};
}

// |   0  A100-SXM4-40GB      On   | 00000000:01:00.0 Off |                    0 |
bool starts_with_a_digit(std::string_view cell) {
  cell = trim(cell);
  return !cell.empty() && is_digit(cell.front());
}

std::optional<GpuRow> first_line_at(CellSpan cells) {
  if (cells.size() <= cells_in_a_line || !starts_with_a_digit(cells[0])) return std::nullopt;
  const Words left = words_of(cells[0]);
  const auto index = index_in(left);
  if (!index || left.size() < 3 || !is_among(left.back(), "On Off N/A ERR! TCC WDDM MCDM")) return std::nullopt;
  Words middle = words_of(cells[1]);
  // It is wider than its column, and may touch the address.
  constexpr std::string_view error = "ERR!";
  if (middle.size() == 1 && middle[0].size() > error.size() && middle[0].ends_with(error))
    middle = {middle[0].substr(0, middle[0].size() - error.size()), error};
  if (middle.empty() || middle.size() > 3 || !is_among(middle.back(), "On Off N/A ERR!")) return std::nullopt;
  return GpuRow{.index = *index,
                .name = spanning(left[1], left[left.size() - 2]),
                .mode = left.back(),
                .address = middle.size() > 1 ? middle.front() : "",
                .display = middle.back(),
                .ecc = trim(cells[2])};
}

// | N/A   41C    P0    56W / 400W |      0MiB / 40536MiB |      0%      Default |
bool read_second_line(CellSpan cells, GpuRow& row) {
  const Words left = words_of(cells[0]);
  const Words right = words_of(cells[2]);
  const auto is_a_fan = [](std::string_view word) { return word.ends_with('%') || is_among(word, "N/A ERR!"); };
  if (left.size() < 4 || !is_a_fan(left[0]) || right.empty()) return false;
  row.fan = left[0];
  row.temperature = left[1];
  row.pstate = left[2];
  std::tie(row.power, row.power_limit) = halves_of(spanning(left[3], left.back()));
  row.memory = memory_in(cells[1]);
  row.utilization = right[0];
  if (right.size() > 1) row.compute_mode = spanning(right[1], right.back());
  return true;
}

// |                               |                      |             Disabled |
bool read_third_line(CellSpan cells, GpuRow& row) {
  if (!trim(cells[0]).empty() || !trim(cells[1]).empty() ||
      !is_among(trim(cells[2]), "Enabled Enabled* Disabled Disabled* N/A ERR!"))
    return false;
  row.mig = trim(cells[2]);
  return true;
}

/// Takes the line off the cells if it comes next.
bool take_line(CellSpan& cells, GpuRow& row, bool (*read)(CellSpan, GpuRow&)) {
  for (std::size_t at = 0; at <= most_cells_between_lines && at + cells_in_a_line < cells.size(); ++at) {
    if (first_line_at(cells.subspan(at))) return false;
    if (!read(cells.subspan(at), row)) continue;
    cells = cells.subspan(at + cells_in_a_line);
    return true;
  }
  return false;
}

// |  0    2   0   0  |     22MiB / 71424MiB | 16      0 |  3   0    3    0    3 |
std::optional<InstanceRow> instance_at(CellSpan cells) {
  if (cells.size() <= cells_in_a_line) return std::nullopt;
  const Words ids = words_of(cells[0]);
  const Words attributes = words_of(cells[2]);
  const auto gpu = index_in(ids);
  if (!gpu || ids.size() != 4 || attributes.empty()) return std::nullopt;
  return InstanceRow{*gpu, ids[1], ids[2], ids[3], memory_in(cells[1]), attributes.front()};
}

// |    0   N/A  N/A      2056    C+G   /usr/bin/a program     120MiB |, or before driver 450 without the instance.
std::optional<ProcessRow> process_in(std::string_view cell) {
  const Words words = words_of(cell);
  const auto gpu = index_in(words);
  if (!gpu || words.size() < 3) return std::nullopt;
  if (words.size() == 3 && words[1] == "Not") return ProcessRow{.gpu = *gpu, .name = spanning(words[1], words[2])};
  const auto is_a_type = [](std::string_view word) {
    return word.find_first_not_of("CGMO+-") == std::string_view::npos;
  };
  for (const std::size_t type : {2U, 4U}) {
    if (type + 1 >= words.size() || !is_a_type(words[type]) || !parse_integer(words[type - 1])) continue;
    ProcessRow row{.gpu = *gpu, .pid = words[type - 1], .type = words[type], .memory = words.back()};
    if (type == 4) std::tie(row.gpu_instance, row.compute_instance) = std::pair(words[1], words[2]);
    if (type + 2 < words.size()) row.name = spanning(words[type + 1], words[words.size() - 2]);
    return row;
  }
  return std::nullopt;
}

std::string_view word_after(std::string_view cell, std::initializer_list<std::string_view> labels) {
  for (const std::string_view label : labels) {
    const std::size_t at = cell.find(label);
    std::string_view rest = at == std::string_view::npos ? "" : cell.substr(at + label.size());
    // Markdown's emphasis.
    if (rest.starts_with("**")) rest.remove_prefix(2);
    if (const std::string_view word = take_word(rest); !word.empty()) return word;
  }
  return {};
}

}  // namespace

TableRows rows_of_table(std::string_view text, std::size_t most_gpus) {
  enum class Part { gpus, instances, processes };
  const std::vector<std::string_view> all = split(text, '|');
  TableRows rows;
  Part part = Part::gpus;
  // What follows the last bar is no cell, but it shows that the one before it is whole.
  for (CellSpan cells = all; cells.size() > 1 && rows.gpus.size() < most_gpus;) {
    const CellSpan here = std::exchange(cells, cells.subspan(1));
    const std::string_view cell = trim(here.front());
    if (cell.starts_with("NVIDIA-SMI ") && rows.gpus.empty()) {
      rows.driver_version = word_after(cell, {"Driver Version:", "KMD Version:"});
      rows.cuda_version = word_after(cell, {"CUDA Version:", "CUDA UMD Version:"});
    } else if (cell.starts_with("MIG devices:")) {
      part = Part::instances;
    } else if (cell.starts_with("Processes:")) {
      part = Part::processes;
    } else if (auto gpu = first_line_at(here)) {
      cells = here.subspan(cells_in_a_line);
      if (take_line(cells, *gpu, read_second_line)) take_line(cells, *gpu, read_third_line);
      if (!gpu->fan.empty() || PciAddress::parse(gpu->address)) rows.gpus.push_back(*gpu);
    } else if (const auto instance = part == Part::instances ? instance_at(here) : std::nullopt) {
      rows.instances.push_back(*instance);
    } else if (part == Part::processes) {
      const auto process = process_in(cell);
      if (process) rows.processes.push_back(*process);
      rows.lists_processes |= process || cell.starts_with("No running");
    }
  }
  return rows;
}

}  // namespace gpufacts::smi
