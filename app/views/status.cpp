#include "views/status.hpp"

#include "analysis/availability.hpp"
#include "analysis/holders.hpp"
#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/time.hpp"
#include "model/throttle.hpp"
#include "terminal/table.hpp"
#include "views/availability.hpp"
#include "views/parts.hpp"
#include "views/processes.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t name_column = 1;
constexpr std::size_t state_column = 2;
constexpr std::size_t power_column = 4;
/// With the next prompt, a terminal of the usual size.
constexpr std::size_t usual_lines = 23;

/// A compact page gives up blank lines, and says once what is true of several GPUs.
enum class Spacing { roomy, compact };
enum class NameStyle { whole, shortened, own_line };

std::vector<Line> remarks_on(const Gpu& gpu) {
  std::vector<Line> remarks;
  if (gpu.fault()) return remarks;
  if (const auto fault = gpu.text("availability.reason")) remarks.emplace_back("faulty: " + *fault, Tone::bad);
  if (const auto warning = gpu.text("availability.warning"))
    remarks.emplace_back(*warning + "; a reset may have cured it", Tone::warning);
  if (throttle::is_held_back(gpu))
    remarks.emplace_back("throttled: " + value_or_reason(gpu.text("throttling")), Tone::warning);
  if (const auto claimant = claimant_of(gpu); claimant && holders_of(gpu).empty())
    remarks.emplace_back("claimed by " + *claimant, Tone::faint);
  if (prohibits_work(gpu)) remarks.emplace_back(work_is_prohibited, Tone::warning);
  if (gpu.is_on("mig.mode.current") && gpu.mig.empty())
    remarks.emplace_back("MIG is on, with no instance", Tone::faint);
  return remarks;
}

Page wrapped_remark(const Line& lead, const Line& remark, int columns) {
  return wrapped(lead, remark.text(), columns, remark.spans().front().tone);
}

Page shared_remarks(const Snapshot& snapshot, int columns) {
  Grouping<std::string, unsigned> gpus_by_text;
  std::map<std::string, Line> remarks;
  for (const Gpu& gpu : snapshot.gpus) {
    for (const Line& remark : remarks_on(gpu)) {
      gpus_by_text[remark.text()].push_back(static_cast<unsigned>(gpu.index()));
      remarks[remark.text()] = remark;
    }
  }
  Page page;
  for (const auto& [text, gpus] : gpus_by_text)
    append(page, wrapped_remark({gpus_called(gpus) + " ", Tone::accent}, remarks[text], columns));
  return page;
}

void add_gpu_rows(Table& table, const Gpu& gpu, NameStyle style, const Page& remarks, Footnotes& notes) {
  const Line index(std::to_string(gpu.index()), Tone::accent);
  const Line name(style == NameStyle::shortened ? short_gpu_name(gpu) : gpu_name(gpu), Tone::title);
  const bool has_own_line = style == NameStyle::own_line;
  if (const auto fault = gpu.fault()) {
    const bool is_faulty = availability_of(gpu) == Availability::faulty;
    const Line reason = is_faulty ? Line("faulty: " + fault->text(), Tone::bad) : Line(fault->text(), Tone::warning);
    return table.add_open_row(has_own_line ? std::vector{index, name.cut_to(48).add("  ").append(reason)}
                                           : std::vector{index, name, reason});
  }
  const auto cell = [&](const Reading<std::string>& shown, std::string_view what, Tone tone = Tone::plain) {
    return notes.cell(shown, what, gpu.index(), tone);
  };
  if (has_own_line) table.add_open_row({index, name});
  table.add_row({has_own_line ? Line() : index, has_own_line ? Line() : name, availability_cell(gpu),
                 cell(gpu.shown("temperature.gpu"), "temperature", temperature_tone(gpu)),
                 cell(power_use(gpu), "power"), cell(gpu.shown("utilization.gpu"), "utilisation"),
                 cell(memory_cell(gpu), "memory"), cell(gpu.shown("clocks.current.sm"), "clock")});
  for (const Line& remark : remarks) table.add_open_row({{}, remark});
  for (const Gpu& instance : gpu.mig) {
    const Line title = Line(&instance == &gpu.mig.back() ? "└ " : "├ ", Tone::faint).add(instance_title(instance));
    table.add_row({{}, title, availability_cell(instance), {}, {}, {}, cell(memory_use(instance), "instance memory")});
  }
}

Page gpu_table(const Snapshot& snapshot, int columns, Spacing spacing, Footnotes& notes) {
  constexpr int remark_indent = 5;
  constexpr int least_columns_to_cut_names = 80;
  for (const NameStyle style : {NameStyle::whole, NameStyle::shortened, NameStyle::own_line}) {
    Table table("rllrrrrr");
    table.add_headings({"GPU", "Name", "State", "Temp", "Power", "Util", "Memory", "Clock"});
    for (const Gpu& gpu : snapshot.gpus) {
      Page remarks;
      for (const Line& remark : spacing == Spacing::roomy ? remarks_on(gpu) : Page())
        append(remarks, wrapped_remark({}, remark, columns - remark_indent));
      add_gpu_rows(table, gpu, style, remarks, notes);
    }
    if (table.width() > columns) {
      // These two mostly have a space to spare already.
      table.tighten_after(state_column);
      table.tighten_after(power_column);
    }
    if (style == NameStyle::shortened && table.width() > columns) table.tighten();
    const bool may_be_cut =
        style == NameStyle::shortened && spacing == Spacing::compact && columns >= least_columns_to_cut_names;
    if (table.width() <= columns || may_be_cut || style == NameStyle::own_line)
      return table.lines_within(columns, name_column);
  }
  return {};
}

Page memory_accounts(const Snapshot& snapshot, int columns, Spacing spacing) {
  constexpr double worth_explaining = 64 * mebibyte;
  constexpr double worth_a_scarce_line = gibibyte;
  Page page;
  for (const Gpu& gpu : snapshot.gpus) {
    const bool is_worth_it = spacing == Spacing::roomy
                                 ? gpu.number("memory.used").value_or(0) >= worth_explaining
                                 : gpu.number("memory.unattributed").value_or(0) >= worth_a_scarce_line;
    if (const auto account = memory_account(gpu); account && is_worth_it)
      append(page, wrapped({formatted("GPU {}: ", gpu.index()), Tone::faint}, *account, columns, Tone::faint));
  }
  return page;
}

Line heading_line(const System& system, int columns) {
  Line rest = driver_line(system);
  if (const auto stamp = system.text("timestamp")) {
    // nvidia-smi's XML gives a time without a zone.
    const std::optional<WallTime> time = parse_utc_timestamp(*stamp);
    constexpr std::size_t up_to_the_second = std::string_view("2026/01/31 09:51:13").size();
    rest.add(rest.width() > 0 ? " · " : "", Tone::faint)
        .add((time ? local_timestamp(*time) : *stamp).substr(0, up_to_the_second));
  }
  const auto host = system.text("host.name");
  if (!host) return rest.cut_to(columns);
  const int room = std::max(columns - rest.width() - 3, columns / 4);
  return Line(*host, Tone::label).cut_to(room).add(" · ", Tone::faint).append(rest).cut_to(columns);
}

Page status_page(const Snapshot& snapshot, int columns, Spacing spacing) {
  Page page;
  const auto add_part = [&](const Page& part) {
    spacing == Spacing::roomy ? append_paragraph(page, part) : append(page, part);
  };
  if (const Line heading = heading_line(snapshot.system, columns); heading.width() > 0) page.push_back(heading);
  Footnotes notes;
  if (!snapshot.gpus.empty()) {
    add_part(gpu_table(snapshot, columns, spacing, notes));
    if (spacing == Spacing::compact) append(page, shared_remarks(snapshot, columns));
    append_paragraph(page, process_section(snapshot, columns, notes));
    add_part(memory_accounts(snapshot, columns, spacing));
  }
  add_part(devices_without_rows(snapshot, columns));
  add_part(notes.lines(columns));
  return page;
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
  fields.add(
      {"availability", "availability.reason", "availability.warning", "claim.pid", "claim.user", "compute_mode"});
  fields.add<Scope::system>({"driver_version", "cuda_version", "count", "timestamp", "host.name"});
  return fields.add(FieldSet::of(Scope::process)).add(FieldSet::of(Scope::other_device));
}

Page status_view(const Snapshot& snapshot, int columns) {
  const Page roomy = status_page(snapshot, columns, Spacing::roomy);
  return roomy.size() <= usual_lines ? roomy : status_page(snapshot, columns, Spacing::compact);
}

}  // namespace gpufacts
