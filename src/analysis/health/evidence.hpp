#pragma once

#include "catalog/product.hpp"
#include "model/kernel_log.hpp"
#include "model/snapshot.hpp"
#include "model/xid.hpp"

namespace gpufacts::health {

/// What the user asks of a machine.
struct Criteria {
  std::optional<std::int64_t> expected_gpus{};
  std::optional<std::int64_t> expected_nics{};
  std::optional<std::string> expected_model{};
  /// Older lines of the kernel's log do not count.
  std::optional<WallTime> since{};
  std::vector<std::string> ignored{};
  /// Only some GPUs are to be judged, so nothing is held against the others.
  bool has_chosen_gpus = false;
};

struct Evidence {
  Snapshot snapshot;
  /// A second reading of what can flicker or grow in the GPUs. A file has none.
  std::optional<Snapshot> later{};
  double seconds_between = 0;
  /// The node as it was that long before the snapshot's.
  std::optional<Node> earlier_node{};
  Reading<KernelLog> log = Reason::not_in_file;
  /// Those that the driver told of while it was watched, by GPU.
  std::map<std::int64_t, XidCounts> xid_events{};
  /// How many a file describes, before any were chosen.
  std::optional<std::int64_t> gpus_in_file{};
  Criteria criteria{};
};

/// One GPU's share of the evidence.
struct Subject {
  const Gpu& gpu;
  const Gpu* later;
  const Evidence& evidence;
  // Several rules ask for these.
  mutable std::optional<catalog::Product> known_product{};
  mutable std::optional<std::vector<const Gpu*>> known_siblings{};

  /// How much a counter grew between the two readings.
  Reading<double> growth(GpuKey counter) const;
  [[nodiscard]] const catalog::Product& product() const;
  /// The other readable GPUs of its model.
  [[nodiscard]] const std::vector<const Gpu*>& siblings() const;
  [[nodiscard]] bool is_under_load() const;
};

/// How much a counter grew. A record that is null was not read.
Reading<double> growth_of(const Field& counter, const Record* earlier, const Record* later);
/// False for a GPU that is only listed: beside a sleeping one under --no-wake, or by the kernel module in a bug report.
bool has_answered(const Gpu& gpu);
// These are false where the driver does not tell.
bool is_in_a_guest(const Gpu& gpu);
bool is_on_bare_metal(const Gpu& gpu);
bool is_a_vgpu(const Gpu& gpu);

}  // namespace gpufacts::health
