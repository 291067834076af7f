#include "views/fetch.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/text.hpp"
#include "views/chip_art.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

struct Fact {
  std::string_view label;
  std::string_view short_label;
  Reading<std::string> value;
  bool operator==(const Fact&) const = default;
};

struct Card {
  std::string name;
  std::string inscription;
  std::vector<Fact> facts;
  bool operator==(const Card&) const = default;
};

Reading<std::string> with_note(const Reading<std::string>& shown, const Reading<std::string>& note) {
  return shown.map([&](const std::string& text) { return note ? formatted("{} ({})", text, *note) : text; });
}

Card card_of(const Gpu& gpu, std::string name) {
  if (const auto fault = gpu.fault()) return {name, "GPU", {{"State", "State", *fault}}};
  const bool is_shared = gpu.is_on("memory.shared");
  const auto size = either(gpu.shown("memory.total"), gpu.shown("cuda.total_memory"));
  const auto highest_clock =
      gpu.shown("clocks.max.sm").map([](const std::string& clock) { return clock + " (highest)"; });
  return {std::move(name),
          gpu.text("chip").value_or("GPU"),
          {
              {"Chip", "Chip", gpu.shown("chip")},
              {"Architecture", "Arch", with_note(gpu.shown("architecture"), gpu.shown("sm.target"))},
              {"Process", "Process", gpu.shown("process_node")},
              {"Boost clock", "Clock",
               either(gpu.shown("peak.clock"), either(gpu.shown("cuda.clock_rate"), highest_clock))},
              {"SMs", "SMs", gpu.shown("sm.count")},
              {"Cores per SM", "Per SM", gpu.shown("cores.per_sm")},
              {"CUDA cores", "Cores", gpu.shown("cores.cuda")},
              {"Tensor cores", "Tensor", gpu.shown("cores.tensor")},
              {"Memory size", "Memory", is_shared ? with_note(size, std::string("shared with host")) : size},
              {"Memory type", "Type", gpu.shown("memory.type")},
              {"Memory clock", "Mem clk", either(gpu.shown("clocks.max.memory"), gpu.shown("cuda.memory_clock_rate"))},
              {"Bus width", "Bus", gpu.shown("memory.bus_width")},
              {"L2 cache", "L2", gpu.shown("cache.l2")},
              {"Peak bandwidth", "Bandw.", gpu.shown("peak.bandwidth")},
              {"Peak FP32", "FP32", gpu.shown("peak.fp32")},
              {"Peak tensor FP16", "FP16 TC", gpu.shown("peak.tensor.fp16")},
          }};
}

/// Each with the GPUs that it describes.
Grouping<Card, unsigned> cards_of(const Snapshot& snapshot) {
  Grouping<Card, unsigned> cards;
  const auto add = [&](const Card& card, const Gpu& gpu) { cards[card].push_back(static_cast<unsigned>(gpu.index())); };
  for (const Gpu& gpu : snapshot.gpus) {
    add(card_of(gpu, gpu_name(gpu)), gpu);
    // With MIG on, CUDA describes only the instance that it would use.
    for (const Gpu& instance : gpu.mig) {
      if (instance["cuda.index"]) add(card_of(instance, gpu_name(instance)), gpu);
    }
  }
  return cards;
}

int label_columns(const Card& card, std::string_view Fact::*label) {
  std::size_t widest = 0;
  for (const Fact& fact : card.facts) widest = std::max(widest, (fact.*label).size());
  return static_cast<int>(widest) + 2;
}

Page card_text(const Card& card, std::string_view Fact::*label, const std::string& title, int columns) {
  Page page = wrapped({}, title, columns, Tone::title);
  for (const Fact& fact : card.facts) {
    const Line lead = Line(fact.*label, Tone::label).pad_to(label_columns(card, label));
    append(page, wrapped(lead, value_or_reason(fact.value), columns, fact.value ? Tone::value : Tone::faint));
  }
  return page;
}

Page card_page(const Card& card, const std::string& title, int columns) {
  constexpr int gap = 3;
  constexpr int room_for_values = 22;
  Page art = chip_art(card.inscription);
  const int start = width_of(art) + gap;
  for (const auto label : {&Fact::label, &Fact::short_label}) {
    if (card.facts.size() == 1 || start + label_columns(card, label) + room_for_values > columns) continue;
    const Page text = card_text(card, label, title, columns - start);
    art.resize(std::max(art.size(), text.size()));
    for (std::size_t i = 0; i < text.size(); ++i) art[i].pad_to(start).append(text[i]);
    return art;
  }
  return card_text(card, &Fact::short_label, title, columns);
}

}  // namespace

FieldSet fetch_fields() {
  FieldSet fields{"name",
                  "chip",
                  "architecture",
                  "compute_cap",
                  "sm.target",
                  "process_node",
                  "peak.clock",
                  "cuda.clock_rate",
                  "clocks.max.sm",
                  "sm.count",
                  "cores.per_sm",
                  "cores.cuda",
                  "cores.tensor",
                  "memory.total",
                  "cuda.total_memory",
                  "memory.shared",
                  "memory.type",
                  "clocks.max.memory",
                  "cuda.memory_clock_rate",
                  "memory.bus_width",
                  "cache.l2",
                  "peak.bandwidth",
                  "peak.fp32",
                  "peak.tensor.fp16",
                  "cuda.index",
                  "mig.profile"};
  return fields.add<Scope::system>({"count", "timestamp"}).add(FieldSet::of(Scope::other_device));
}

Page fetch_view(const Snapshot& snapshot, int columns) {
  Page page;
  const bool names_gpus = snapshot.gpus.size() > 1 || snapshot.system.integer("count").value_or(1) > 1;
  for (const auto& [card, gpus] : cards_of(snapshot)) {
    const std::string title = names_gpus ? formatted("{} · {}", card.name, gpus_called(gpus)) : card.name;
    append_paragraph(page, card_page(card, title, columns));
  }
  append_paragraph(page, devices_without_rows(snapshot, columns));
  return page;
}

FieldSet gpu_list_fields() {
  return FieldSet{"name", "compute_cap"}
      .add<Scope::system>({"count", "timestamp"})
      .add(FieldSet::of(Scope::other_device));
}

Page gpu_list_view(const Snapshot& snapshot, int columns) {
  Page page;
  if (!snapshot.gpus.empty()) page.emplace_back(counted(snapshot.gpus.size(), "GPU"), Tone::title);
  for (const Gpu& gpu : snapshot.gpus) {
    const std::string about =
        gpu.fault() ? gpu.fault()->text() : "compute capability " + value_or_reason(gpu.text("compute_cap"));
    append(page, wrapped({formatted("{}: ", gpu.index()), Tone::accent}, formatted("{} ({})", gpu_name(gpu), about),
                         columns));
  }
  append_paragraph(page, devices_without_rows(snapshot, columns));
  return page;
}

}  // namespace gpufacts
