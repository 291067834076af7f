#include "views/bug_report.hpp"

#include <algorithm>
#include <gpufacts/machine.hpp>

#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/text.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

constexpr std::array<SystemKey, 5> reported_system{"driver_version", "cuda_version", "cuda_runtime_version",
                                                   "host.kernel", "host.architecture"};

// Text from a driver or a file must not become a link, a tag or a table's border.
std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("\\`*[]<>|&~@#").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string table_row(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) row += " " + markdown_text(cell) + " |";
  return row;
}

std::vector<std::string> reported_cells(const Gpu& gpu) {
  if (const auto fault = gpu.fault()) return {gpu_name(gpu), "", "", "", "", fault->text()};
  const auto link = combine(gpu.integer("pcie.link.gen.max"), gpu.integer("pcie.link.width.current"),
                            [](auto generation, auto lanes) { return formatted("Gen{} x{}", generation, lanes); });
  std::vector<std::string> notes;
  if (const auto vbios = gpu.text("vbios_version")) notes.push_back("VBIOS " + *vbios);
  if (const auto model = gpu.text("driver_model.current")) notes.push_back(*model);
  if (gpu.is_on("ecc.mode.current")) notes.emplace_back("ECC on");
  if (gpu.is_on("mig.mode.current")) notes.push_back("MIG on, " + counted(gpu.mig.size(), "instance"));
  if (const auto mode = gpu.text("virtualization_mode"); mode && *mode != "None") notes.push_back(*mode);
  if (gpu["cuda.index"].is(Reason::hidden_from_cuda)) notes.emplace_back("hidden from CUDA");
  return {gpu_name(gpu),
          value_or_reason(gpu.text("sm.target")),
          value_or_reason(gpu.shown("memory.total")),
          value_or_reason(gpu.shown("enforced.power.limit")),
          value_or_reason(link),
          join(notes, ", ")};
}

Page reported_gpus(const Snapshot& snapshot) {
  Grouping<std::vector<std::string>, unsigned> kinds;
  for (const Gpu& gpu : snapshot.gpus) kinds[reported_cells(gpu)].push_back(static_cast<unsigned>(gpu.index()));
  if (kinds.empty()) return {};
  Page page{table_row({"GPU", "Name", "Target", "Memory", "Power limit", "PCIe", "Notes"}),
            "|---|---|---|---|---|---|---|"};
  for (auto [cells, indices] : kinds) {
    std::sort(indices.begin(), indices.end());
    cells.insert(cells.begin(), range_list(indices));
    page.emplace_back(table_row(cells));
  }
  return page;
}

}  // namespace

FieldSet bug_report_fields() {
  FieldSet fields{"name",
                  "sm.target",
                  "memory.total",
                  "enforced.power.limit",
                  "pcie.link.gen.max",
                  "pcie.link.width.current",
                  "vbios_version",
                  "driver_model.current",
                  "ecc.mode.current",
                  "mig.mode.current",
                  "mig.profile",
                  "virtualization_mode",
                  "cuda.index"};
  for (const Field& field : reported_system) fields.add(field);
  return fields.add(FieldSet::of(Scope::other_device));
}

Page bug_report_view(const Snapshot& snapshot, const std::string& label) {
  Page page{formatted("**GPU facts** (gpufacts {}, identifiers redacted)", version()), {}};
  const auto item = [&](std::string_view title, const std::string& text) {
    page.emplace_back(formatted("- {}: {}", title, markdown_text(text)));
  };
  if (!label.empty()) item("Source", label);
  for (const SystemKey key : reported_system) {
    const Reading<std::string> shown = snapshot.system.shown(key);
    if (!shown.is(Reason::not_in_file))
      item(static_cast<const Field&>(key).label, shown.is(Reason::not_supported) ? "none" : value_or_reason(shown));
  }
  for (const Problem& problem : snapshot.problems) item("Problem", problem.message);
  for (const OtherDevice& device : snapshot.other_devices) {
    item("Other device", formatted("{} (driver: {})", value_or_reason(device.text("name")),
                                   value_or_reason(device.text("kernel_driver"))));
  }
  append_paragraph(page, reported_gpus(snapshot));
  return page;
}

}  // namespace gpufacts
