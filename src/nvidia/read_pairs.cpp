#include "nvidia/read_pairs.hpp"

#include "base/format.hpp"
#include "nvidia/driver.hpp"
#include "nvidia/nvlinks.hpp"
#include "nvidia/probe.hpp"
#include "os/worker.hpp"

namespace gpufacts {
namespace {
using namespace nvml;

struct End {
  std::int64_t index;
  std::optional<PciAddress> address;
  unsigned links_to_switches;
};

Reading<std::string> ancestor_name(unsigned level) {
  // nvidia-smi shows two GPUs of one board, level 0, as PIX too.
  constexpr std::array names{"PIX", "PIX", "PXB", "PHB", "NODE", "SYS"};
  if (level % 10 != 0 || level / 10 >= names.size()) return formatted("unknown ({})", level);
  return std::string(names[level / 10]);
}

void read_p2p(Pair& pair, Handle a, Handle b) {
  const Reading<unsigned> read = get(DeviceGetP2PStatus, a, b, p2p_read);
  const Reading<unsigned> write = get(DeviceGetP2PStatus, a, b, p2p_write);
  const auto is_allowed = [](unsigned status) -> Reading<bool> {
    constexpr unsigned unknown = 6;
    if (status == unknown) return Missing{Reason::no_data, "the driver does not know"};
    return status == 0;
  };
  pair.set("p2p.read", read.map(is_allowed));
  pair.set("p2p.write", write.map(is_allowed));
  const Names statuses{"ok",
                       "chipset not supported",
                       "GPU not supported",
                       "topology not supported",
                       "disabled by a driver setting",
                       "not supported",
                       "unknown"};
  pair.set("p2p.status", (read == 0U ? write : read).map(statuses));
}

unsigned links_between(const Reading<NvLinks>& from, const End& to) {
  if (!from) return 0;
  const auto direct = std::count(from->far_ends.begin(), from->far_ends.end(), to.address);
  return static_cast<unsigned>(direct) + std::min(from->to_switches, to.links_to_switches);
}

void read_row(const End& a, const std::vector<End>& others, const FieldSet& wanted, Shared<std::vector<Pair>>& row) {
  const nvidia::Access access;
  const Handle first = get(DeviceGetHandleByIndex_v2, static_cast<unsigned>(a.index)).value_or(nullptr);
  if (first == nullptr) return;
  const bool wants_path = wanted.has(PairKey("path"));
  const Reading<NvLinks> links = wants_path ? get_nvlinks(first) : Reason::not_read;
  for (const End& b : others) {
    const Handle second = get(DeviceGetHandleByIndex_v2, static_cast<unsigned>(b.index)).value_or(nullptr);
    if (second == nullptr) continue;
    Pair pair;
    pair.set("a", a.index);
    pair.set("b", b.index);
    if (wants_path) {
      const auto ancestor = get(DeviceGetTopologyCommonAncestor, first, second).map(ancestor_name);
      const unsigned link_count = links_between(links, b);
      pair.set("ancestor", ancestor);
      pair.set("path", link_count > 0 ? formatted("NV{}", link_count) : ancestor);
    }
    if (wanted.has(PairKey("p2p.status"))) read_p2p(pair, first, second);
    row.update([&](std::vector<Pair>& pairs) { pairs.push_back(std::move(pair)); });
  }
}

End end_of(const Gpu& gpu) {
  return {gpu.index(), pci_address_of(gpu), static_cast<unsigned>(gpu.integer("nvlink.to_switches").value_or(0))};
}

}  // namespace

std::vector<Pair> read_pairs(const std::vector<Gpu>& gpus, const FieldSet& wanted, double timeout_seconds) {
  std::vector<Job<std::vector<Pair>>> rows;
  for (const Gpu& a : gpus) {
    std::vector<End> others;
    for (const Gpu& b : gpus) {
      if (a.index() < b.index() && !a.fault() && !b.fault()) others.push_back(end_of(b));
    }
    if (others.empty()) continue;
    rows.emplace_back(formatted("pairs of GPU {}", a.index()), timeout_seconds,
                      [end = end_of(a), others, wanted](auto& row) { read_row(end, others, wanted, row); });
  }
  std::vector<Pair> answered;
  for (auto& row : rows) {
    row.wait();
    for (Pair& pair : row.result()) answered.push_back(std::move(pair));
  }

  const PairFinder pair_of(answered);
  std::vector<Pair> pairs;
  for (const Gpu& a : gpus) {
    for (const Gpu& b : gpus) {
      if (a.index() >= b.index()) continue;
      const Pair* found = pair_of(a.index(), b.index());
      Pair& pair = pairs.emplace_back(found != nullptr ? *found : Pair{});
      pair.set("a", a.index());
      pair.set("b", b.index());
      pair.fill(Scope::pair, wanted, a.fault().value_or(b.fault().value_or(Missing{Reason::timed_out})));
    }
  }
  return pairs;
}

}  // namespace gpufacts
