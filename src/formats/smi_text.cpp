#include "formats/smi_text.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/pci.hpp"
#include "base/text.hpp"
#include "formats/saved_limits.hpp"
#include "formats/smi_log.hpp"

namespace gpufacts::smi {
namespace {

/// "    GPU Current Temp   : 53 C", or a heading, which has no colon.
struct Row {
  std::size_t indent;
  std::string_view label;
  std::optional<std::string_view> value{};

  explicit Row(std::string_view line) : indent(line.find_first_not_of(" \t")), label(trim(line)) {
    // A GPU's heading has colons too, but no space after them.
    const std::size_t colon = std::min(label.find(": "), label.ends_with(':') ? label.size() - 1 : label.size());
    if (colon == label.size()) return;
    value = trim(label.substr(colon + 1));
    label = trim(label.substr(0, colon));
  }

  [[nodiscard]] std::optional<std::string_view> gpu_address() const {
    constexpr std::string_view opening = "GPU ";
    if (value || !label.starts_with(opening) || !PciAddress::parse(label.substr(opening.size()))) return std::nullopt;
    return label.substr(opening.size());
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

  void add(const Row& row, bool follows_a_blank) {
    if (row.indent > margin_) return add_below_a_gpu(row);
    if (const auto address = row.gpu_address()) {
      log_.children.push_back({"gpu", {}, {{"id", *address}}});
      headings_ = {{margin_, &log_.children.back()}};
      has_gpus_ = true;
    } else if (!has_gpus_) {
      log_.children.push_back(row.element());
    } else if (follows_a_blank) {
      // Without the blank line, it is a warning or another program's output amid a GPU's lines.
      headings_.clear();
    }
  }

  Element log() && { return std::move(log_); }

 private:
  struct Heading {
    std::size_t indent;
    Element* element;
  };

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
};

Element outline_of(std::string_view text) {
  if (static_cast<std::size_t>(std::ranges::count(text, '\n')) > most_nodes)
    throw Error(ErrorCode::bad_input, formatted("it has more than {} lines", most_nodes));
  const std::size_t label = text.find(gpu_count_label);
  Outline outline(label - (text.rfind('\n', label) + 1));
  bool follows_a_blank = false;
  for (const std::string_view line : split(text, '\n')) {
    const bool is_blank = trim(line).empty();
    if (!is_blank) outline.add(Row(line), follows_a_blank);
    follows_a_blank = is_blank;
  }
  return std::move(outline).log();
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

Snapshot snapshot_from_text(std::string_view text) {
  Element log = outline_of(text);
  const Element* first = log.child("gpu");
  if (first != nullptr && first->children.size() == 1 && contains(text, "Product Name")) {
    throw Error(ErrorCode::bad_input,
                "its lines have lost their indentation, which says what belongs to what. Ask for it as a file");
  }
  for (Element& element : log.children) {
    if (element.name == "gpu") group_as_the_xml_does(element);
  }
  return snapshot_from_log(log);
}

std::size_t sections_in_text(std::string_view text) {
  std::size_t sections = 0;
  for (const Element& gpu : outline_of(text).children) sections += gpu.children.size();
  return sections;
}

}  // namespace gpufacts::smi
