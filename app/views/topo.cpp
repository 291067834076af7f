#include "views/topo.hpp"

#include <set>

#include "analysis/adapter_distance.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "terminal/table.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

using PairCell = std::function<Line(const Pair& pair, const Gpu& blamed)>;

std::string heading_of(const Gpu& gpu) { return formatted("GPU{}", gpu.index()); }

Page matrix_of(const Snapshot& snapshot, const PairCell& cell) {
  Table table(repeated("l", static_cast<int>(snapshot.gpus.size()) + 1));
  std::vector<std::string> headings{""};
  for (const Gpu& gpu : snapshot.gpus) headings.push_back(heading_of(gpu));
  table.add_headings(headings);
  const PairFinder pair_of(snapshot.pairs);
  Pair absent;
  absent.fill(Scope::pair, FieldSet::of(Scope::pair), {Reason::not_in_file});
  for (const Gpu& from : snapshot.gpus) {
    std::vector<Line> cells{{heading_of(from), Tone::title}};
    for (const Gpu& to : snapshot.gpus) {
      const Pair* pair = pair_of(from.index(), to.index());
      cells.push_back(&from == &to ? Line("X", Tone::faint)
                                   : cell(pair != nullptr ? *pair : absent, to.fault() ? to : from));
    }
    table.add_row(std::move(cells));
  }
  return table.lines();
}

Page affinity_table(const Snapshot& snapshot, bool names_gpus, Footnotes& notes) {
  Table table(names_gpus ? "llll" : "lll");
  std::vector<std::string> headings{"CPU Affinity", "NUMA Affinity", "GPU NUMA ID"};
  if (names_gpus) headings.insert(headings.begin(), "");
  table.add_headings(headings);
  for (const Gpu& gpu : snapshot.gpus) {
    // Only a GPU that is coherent with its CPU is a NUMA node, so the lack of an id needs no note.
    const Reading<std::string> own_node =
        gpu["numa.id"].is(Reason::not_supported) ? std::string("none") : gpu.shown("numa.id");
    std::vector<Line> cells{notes.cell(gpu.text("affinity.cpus"), "CPU affinity", gpu.index()),
                            notes.cell(gpu.text("affinity.numa"), "NUMA affinity", gpu.index()),
                            notes.cell(own_node, "NUMA id", gpu.index())};
    if (names_gpus) cells.insert(cells.begin(), {heading_of(gpu), Tone::title});
    table.add_row(std::move(cells));
  }
  return table.lines();
}

Page paths_and_affinity(const Snapshot& snapshot, int columns, Footnotes& notes) {
  Page page = matrix_of(snapshot, [&](const Pair& pair, const Gpu& blamed) {
    const Reading<std::string> path = pair.text("path");
    return notes.cell(path, "paths", blamed.index(), nvlinks_of(pair) ? Tone::good : Tone::plain);
  });
  const Page beside = affinity_table(snapshot, false, notes);
  const int start = width_of(page) + 2;
  if (start + width_of(beside) > columns) {
    append_paragraph(page, affinity_table(snapshot, true, notes));
    return page;
  }
  for (std::size_t i = 0; i < page.size(); ++i) page[i].pad_to(start).append(beside[i]);
  return page;
}

Page p2p_section(const Snapshot& snapshot, int columns, Footnotes& notes) {
  std::set<std::string> refusals;
  Page page{Line("P2P", Tone::title).add("  rw: read and write, r: read, w: write", Tone::faint).cut_to(columns)};
  append(page, matrix_of(snapshot, [&](const Pair& pair, const Gpu& blamed) {
           const auto access = combine(pair.flag("p2p.read"), pair.flag("p2p.write"), [](bool read, bool write) {
             return std::string(read && write ? "rw" : read ? "r" : write ? "w" : "no");
           });
           if (access && *access != "rw") refusals.insert(value_or_reason(pair.text("p2p.status")));
           return notes.cell(access, "P2P", blamed.index(), access == std::string("rw") ? Tone::good : Tone::warning);
         }));
  for (const std::string& refusal : refusals) append(page, wrapped("Where refused: ", refusal, columns));
  return page;
}

Page adapter_table(const Node& node, int columns) {
  Table table("llrlll");
  table.add_headings({"Adapter", "State", "Rate", "Link", "NUMA", "Bus id"});
  for (const RdmaPort* port : node.network_ports()) {
    const PciDevice* device = node.device(port->text("pci.bus_id"));
    const auto cell = [](const Reading<std::string>& shown) { return shown ? Line(*shown) : Line("n/a", Tone::faint); };
    table.add_row({{port_name(*port), Tone::title},
                   {lower(value_or_reason(port->text("state"))), is_active(*port) ? Tone::good : Tone::warning},
                   cell(port->shown("rate")),
                   cell(port->text("link_layer")),
                   cell(device != nullptr ? device->shown("numa_node") : Reason::not_supported),
                   cell(port->text("pci.bus_id"))});
  }
  return table.lines_within(columns, 5);
}

Page nearest_adapter_lines(const Snapshot& snapshot, int columns, Footnotes& notes) {
  Page page{{"Nearest adapter", Tone::title}};
  for (const Gpu& gpu : snapshot.gpus) {
    const Reading<NearestPorts> nearest = nearest_ports(snapshot.node, gpu);
    Line lead = Line(heading_of(gpu), Tone::title).pad_to(7);
    if (!nearest) {
      page.push_back(lead.append(notes.cell(nearest.missing(), "nearest adapter", gpu.index())));
      continue;
    }
    std::vector<std::string> names;
    for (const RdmaPort* port : nearest->ports) names.push_back(port_name(*port));
    append(page, wrapped(lead.add(nearest->path).pad_to(13), join(names, ", "), columns));
  }
  return page;
}

Page topo_legend(int columns) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> meanings{{
      {"X", "the GPU itself"},
      {"NV#", "# NVLinks, direct or through NVSwitches"},
      {"PIX", "PCIe, through one switch at most"},
      {"PXB", "PCIe, through several switches"},
      {"PHB", "PCIe, through a CPU's host bridge"},
      {"NODE", "PCIe, between host bridges of one NUMA node"},
      {"SYS", "PCIe, and the link between NUMA nodes"},
  }};
  Page page{{"Legend", Tone::title}};
  for (const auto& [word, meaning] : meanings)
    append(page, wrapped(Line(word).pad_to(6), meaning, columns, Tone::faint));
  return page;
}

}  // namespace

FieldSet topo_fields() {
  FieldSet fields{"name",          "uuid",    "pci.bus_id",    "affinity.cpus",
                  "affinity.numa", "numa.id", "nvlink.active", "nvlink.to_switches"};
  fields.add<Scope::system>({"count", "count.rdma_ports", "timestamp"});
  fields.add<Scope::rdma_port>({"adapter", "port", "role", "state", "link_layer", "rate", "pci.bus_id"});
  fields.add<Scope::pci_device>({"pci.bus_id", "parent", "root", "numa_node"});
  return fields.add<Scope::pair>({"a", "b", "path", "ancestor", "p2p.read", "p2p.write", "p2p.status"});
}

Page topo_view(const Snapshot& snapshot, int columns) {
  if (snapshot.gpus.empty()) return devices_without_rows(snapshot, columns);
  Footnotes notes;
  Page page = paths_and_affinity(snapshot, columns, notes);
  std::vector<unsigned> switched;
  for (const Gpu& gpu : snapshot.gpus) {
    if (gpu.integer("nvlink.to_switches").value_or(0) > 0) switched.push_back(static_cast<unsigned>(gpu.index()));
  }
  if (!switched.empty())
    append_paragraph(page,
                     wrapped({}, formatted("The NVLinks of {} go to NVSwitches.", gpus_called(switched)), columns));
  if (snapshot.gpus.size() > 1) append_paragraph(page, p2p_section(snapshot, columns, notes));
  if (!snapshot.node.network_ports().empty()) {
    append_paragraph(page, adapter_table(snapshot.node, columns));
    append_paragraph(page, nearest_adapter_lines(snapshot, columns, notes));
  }
  append_paragraph(page, notes.lines(columns));
  append_paragraph(page, topo_legend(columns));
  return page;
}

}  // namespace gpufacts
