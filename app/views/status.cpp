#include "views/status.hpp"

#include "base/format.hpp"
#include "model/throttle.hpp"
#include "terminal/table.hpp"
#include "views/parts.hpp"
#include "views/processes.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t name_column = 1;

Reading<std::string> memory_cell(const Gpu& gpu) {
  const Reading<std::string> use = memory_use(gpu);
  if (use) return use;
  return gpu.is_on("memory.shared")
             ? Reading<std::string>("shared with host")
             : either(use, gpu.shown("memory.total").map([](const std::string& total) { return "of " + total; }));
}

void add_gpu_rows(Table& table, const Gpu& gpu, bool name_gets_a_line, Footnotes& notes) {
  const Line index(std::to_string(gpu.index()), Tone::accent);
  const Line name(gpu_name(gpu), Tone::title);
  if (const auto fault = gpu.fault()) {
    const bool is_harmless = fault->reason == Reason::suspended || fault->reason == Reason::no_permission;
    const Line reason(fault->text(), is_harmless ? Tone::warning : Tone::bad);
    table.add_open_row({index, Line(name.cut_to(48)).add("  ").append(reason)});
    return;
  }
  const auto cell = [&](const Reading<std::string>& shown, std::string_view what) {
    return notes.cell(shown, what, gpu.index());
  };
  if (name_gets_a_line) table.add_open_row({index, name});
  table.add_row({name_gets_a_line ? Line() : index, name_gets_a_line ? Line() : name,
                 cell(gpu.shown("temperature.gpu"), "temperature"), cell(power_use(gpu), "power"),
                 cell(gpu.shown("utilization.gpu"), "utilisation"), cell(memory_cell(gpu), "memory"),
                 cell(gpu.shown("clocks.current.sm"), "clock")});

  if (throttle::is_held_back(gpu))
    table.add_open_row({{}, {"throttled: " + value_or_reason(gpu.text("throttling")), Tone::warning}});
  for (const Gpu& instance : gpu.mig) {
    const Line title = Line(&instance == &gpu.mig.back() ? "└ " : "├ ", Tone::faint)
                           .add(formatted("MIG {}  {}", instance.index(), instance.text("mig.profile").value_or("")));
    table.add_row({{}, title, {}, {}, {}, cell(memory_use(instance), "instance memory")});
  }
  if (gpu.is_on("mig.mode.current") && gpu.mig.empty())
    table.add_open_row({{}, {"MIG is on, with no instance", Tone::faint}});
}

Page gpu_table(const Snapshot& snapshot, int columns, Footnotes& notes) {
  for (const bool names_get_lines : {false, true}) {
    Table table("rlrrrrr");
    table.add_headings({"GPU", "Name", "Temp", "Power", "Util", "Memory", "Clock"});
    for (const Gpu& gpu : snapshot.gpus) add_gpu_rows(table, gpu, names_get_lines, notes);
    if (table.width() <= columns || names_get_lines) return table.lines_within(columns, name_column);
  }
  return {};
}

}  // namespace

FieldSet status_fields() {
  FieldSet fields{"name",
                  "uuid",
                  "pci.bus_id",
                  "temperature.gpu",
                  "power.draw",
                  "enforced.power.limit",
                  "utilization.gpu",
                  "memory.total",
                  "memory.used",
                  "memory.free",
                  "memory.reserved",
                  "memory.unattributed",
                  "memory.shared",
                  "clocks.current.sm",
                  "throttling",
                  "clocks_event_reasons.active",
                  "mig.mode.current",
                  "mig.profile"};
  fields.add<Scope::system>({"driver_version", "cuda_version", "count", "timestamp"});
  return fields.add(FieldSet::of(Scope::process)).add(FieldSet::of(Scope::other_device));
}

Page status_view(const Snapshot& snapshot, int columns) {
  Page page;
  if (const Line driver = driver_line(snapshot.system); driver.width() > 0) page.push_back(driver.cut_to(columns));
  Footnotes notes;
  if (!snapshot.gpus.empty()) {
    append_paragraph(page, gpu_table(snapshot, columns, notes));
    append_paragraph(page, process_section(snapshot, columns, notes));
  }
  append_paragraph(page, devices_without_rows(snapshot, columns));
  append_paragraph(page, notes.lines(columns));
  return page;
}

}  // namespace gpufacts
