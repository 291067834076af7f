#include "formats/smi_text.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/saved_limits.hpp"
#include "formats/smi_failures.hpp"
#include "formats/smi_log.hpp"

namespace gpufacts::smi {
namespace {

[[noreturn]] void refuse_layout(std::string_view damage) {
  throw Error(ErrorCode::bad_input,
              formatted("{}, so it is not clear which value belongs to what. Ask for it as an attached file", damage));
}

/// "    GPU Current Temp   : 53 C", or a heading, which has no colon.
struct Row {
  std::size_t indent;
  std::string_view label;
  std::optional<std::string_view> value{};

  explicit Row(std::string_view line) : indent(indent_of(line)), label(trim(line)) {
    // A GPU's heading has colons too, but no space after them.
    const std::size_t colon = std::min(label.find(": "), label.ends_with(':') ? label.size() - 1 : label.size());
    if (colon == label.size()) return;
    value = trim(label.substr(colon + 1));
    label = trim(label.substr(0, colon));
  }

  /// What follows "GPU" in its heading: its address, unless someone has masked that.
  [[nodiscard]] std::optional<std::string_view> gpu_heading() const {
    constexpr std::string_view opening = "GPU ";
    return !value && label.starts_with(opening) ? std::optional(label.substr(opening.size())) : std::nullopt;
  }

  /// In the style of the XML: "SRAM Uncorrectable SEC-DED" is sram_uncorrectable_secded.
  [[nodiscard]] Element element() const {
    std::string name = lower(label);
    std::erase_if(name, [](char letter) { return letter == '-' || letter == '.'; });
    std::ranges::replace(name, ' ', '_');
    return {std::move(name), value.value_or("")};
  }
};

/// Nests rows by their indentation.
class Outline {
 public:
  explicit Outline(std::size_t margin) : margin_(margin) {}

  void add(std::string_view line) {
    const std::string_view before = std::exchange(line_before_, line);
    if (trim(line).empty()) return;
    const Row row(line);
    if (row.indent > margin_) return add_below_a_gpu(row);
    if (const auto address = row.gpu_heading()) {
      log_.children.push_back({"gpu", {}, {{"id", *address}}});
      headings_ = {{margin_, &log_.children.back()}};
      has_gpus_ = true;
    } else if (!has_gpus_) {
      log_.children.push_back(row.element());
    } else if (trim(before).empty()) {
      // The next command's output follows, unless this marks a part that was left out.
      if (!contains(line, "...") && !contains(line, "…")) headings_.clear();
    } else if (!headings_.empty()) {
      note_an_interruption_after(before);
    }
  }

  Element log() && { return std::move(log_); }

 private:
  struct Heading {
    std::size_t indent;
    Element* element;
  };

  // A warning may stand amid a GPU's lines. But the same length of the line before it means a terminal's width.
  void note_an_interruption_after(std::string_view line) {
    constexpr std::size_t narrowest_terminal = 60;
    if (line.size() >= narrowest_terminal && Row(line).indent > margin_ &&
        std::exchange(interrupted_at_, line.size()) == line.size())
      refuse_layout("its long lines have been wrapped");
  }

  // A line with a value heads nothing, even where the next ones are indented below it.
  void add_below_a_gpu(const Row& row) {
    while (!headings_.empty() && headings_.back().indent >= row.indent) headings_.pop_back();
    if (headings_.empty()) return;
    Element& added = headings_.back().element->children.emplace_back(row.element());
    if (!row.value && headings_.size() < deepest_nesting) headings_.push_back({row.indent, &added});
  }

  std::size_t margin_;
  Element log_{};
  std::vector<Heading> headings_;
  bool has_gpus_ = false;
  std::string_view line_before_;
  std::size_t interrupted_at_ = 0;
};

const Element* last_gpu_in(const Element& log) {
  return !log.children.empty() && log.children.back().name == "gpu" ? &log.children.back() : nullptr;
}

std::int64_t driver_major_in(const Element& log) {
  const std::string version = system_in(log).text("driver_version").value_or("");
  return parse_integer(version.substr(0, version.find('.'))).value_or(0);
}

bool ends_amid_its_processes(const Element& log) {
  constexpr std::int64_t driver_with_a_section_after_processes = 570;
  const Element* gpu = last_gpu_in(log);
  if (gpu == nullptr || gpu->children.empty()) return false;
  const Element& last = gpu->children.back();
  if (last.name != "processes" || !last.text.empty()) return false;
  if (last.children.empty() || last.children.back().name != "used_gpu_memory") return true;
  return gpu->child("product_name") != nullptr && driver_major_in(log) >= driver_with_a_section_after_processes;
}

Element outline_of(std::string_view text) {
  if (static_cast<std::size_t>(std::ranges::count(text, '\n')) > most_nodes)
    throw Error(ErrorCode::bad_input, formatted("it has more than {} lines", most_nodes));
  Outline outline(indent_of(text.substr(text.rfind('\n', text.find(gpu_count_label)) + 1)));
  for (const std::string_view line : split(text, '\n')) outline.add(line);
  Element log = std::move(outline).log();
  // A part of the list would pass for all of it.
  if (ends_amid_its_processes(log)) log.children.back().children.pop_back();
  std::erase_if(log.children,
                [](const Element& element) { return element.name == "gpu" && element.children.size() == 1; });
  return log;
}

// These labels are always below another heading.
bool is_flattened(const Element& gpu) {
  return std::ranges::any_of(std::array{"total", "current", "volatile", "graphics", "gpu_current_temp"},
                             [&](std::string_view name) { return gpu.child(name) != nullptr; });
}

// The text lists the lines of all processes under one heading, and each process starts with the same label.
std::vector<Element> grouped_into_processes(const std::vector<Element>& lines) {
  std::vector<Element> processes;
  for (const Element& line : lines) {
    if (line.name == lines.front().name) processes.push_back({"process_info"});
    processes.back().children.push_back(line);
  }
  return processes;
}

void group_as_the_xml_does(Element& gpu) {
  Element instances{"mig_devices"};
  for (Element& section : gpu.children) {
    if (section.name == "processes") section.children = grouped_into_processes(section.children);
    if (section.name == "mig_device") instances.children.push_back(section);
  }
  gpu.children.push_back(std::move(instances));
}

}  // namespace

std::size_t indent_of(std::string_view line) {
  constexpr std::size_t tab_width = 8;
  std::size_t columns = 0;
  for (const char blank : line.substr(0, line.find_first_not_of(" \t")))
    columns += blank == '\t' ? tab_width - columns % tab_width : 1;
  return columns;
}

Snapshot snapshot_from_text(std::string_view text) {
  Element log = outline_of(text);
  if (log.child("gpu") == nullptr && contains(text, "Product Name"))
    refuse_layout("its lines have lost their indentation, or have a prefix that changes");
  for (Element& element : log.children) {
    if (element.name != "gpu") continue;
    if (is_flattened(element)) refuse_layout("its lines have lost their indentation");
    group_as_the_xml_does(element);
  }
  return snapshot_from_log(log);
}

bool is_cut_off(std::string_view text, std::string_view answer_before) {
  const Element log = outline_of(text);
  const Element* gpu = last_gpu_in(log);
  // A whole answer lists the processes after nearly all else. Which sections -d gives, only another answer tells.
  if (gpu != nullptr && gpu->child("product_name") != nullptr)
    return gpu->child("processes") == nullptr && gpu->child("compute_processes") == nullptr;
  const Element earlier_log = outline_of(answer_before);
  const Element* earlier = last_gpu_in(earlier_log);
  if (earlier == nullptr) return false;
  return gpu == nullptr ? !has_a_failure(text) : gpu->children.size() < earlier->children.size();
}

}  // namespace gpufacts::smi
