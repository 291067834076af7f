#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/node.hpp"
#include "model/problem.hpp"
#include "model/record.hpp"

namespace gpufacts {

using System = RecordOf<Scope::system>;
using Process = RecordOf<Scope::process>;
using Pair = RecordOf<Scope::pair>;
using OtherDevice = RecordOf<Scope::other_device>;

/// A program that uses CUDA holds at least this much of a GPU's memory.
inline constexpr double smallest_context = 128 * mebibyte;

/// Whether it does more than draw a desktop.
bool is_compute(const Process& process);
/// "1251 (python)"
std::string pid_and_name(const Process& process);
/// How many NVLinks join the two GPUs, if any do.
std::optional<double> nvlinks_of(const Pair& pair);
/// "GPU 3", or "GPUs 0-3,6".
std::string gpus_called(std::vector<unsigned> indices);

/// Which GPU is meant: the one with this UUID, whatever its index has become. While that is unknown, the index decides.
struct GpuId {
  unsigned index = 0;
  std::string uuid{};
};

/// A GPU, or a MIG instance of one.
struct Gpu : RecordOf<Scope::gpu> {
  Reading<std::vector<Process>> processes;
  std::vector<Gpu> mig;

  /// Every source gives every GPU an index.
  [[nodiscard]] std::int64_t index() const { return *integer("index"); }
  [[nodiscard]] GpuId id() const { return {static_cast<unsigned>(index()), text("uuid").value_or("")}; }
  /// Why the GPU as a whole could not be read, if so.
  [[nodiscard]] std::optional<Missing> fault() const;
  void set_fault(const Missing& why);
  /// For a GPU that was read before: sets the fault, and puts it in place of all that may have changed since.
  void withdraw_moving_readings(const Missing& fault);
  /// Takes over what another reading of this GPU knows and this one lacks, as far as that does not move.
  void keep_lasting_readings_of(const Gpu& earlier);
  /// The same, for its name and identifiers alone. It also keeps the earlier index.
  void keep_names_of(const Gpu& earlier);
  /// Its own, and none where they are unknown.
  [[nodiscard]] std::span<const Process> listed_processes() const;
  /// Nothing where it or an instance has a list.
  [[nodiscard]] std::optional<Missing> why_no_processes() const;
  bool operator==(const Gpu&) const = default;
};

/// Visits the processes of the GPU and of its instances.
void for_each_process(Gpu& gpu, const std::function<void(Process&)>& visit);
/// The same, with the GPU or the instance that lists each.
void for_each_listed(const Gpu& part, const std::function<void(const Gpu&, const Process&)>& visit);

/// One machine at one moment. The driver and files fill it; views only read it.
struct Snapshot {
  System system;
  std::vector<Gpu> gpus;
  std::vector<Pair> pairs;
  std::vector<OtherDevice> other_devices;
  Node node;
  std::vector<Problem> problems;
  /// What this is a recording of, where the data itself says that it is one.
  std::string recording;
  std::vector<UnknownKey> unknown_keys;

  // Each gives null where there is none.
  [[nodiscard]] const Gpu* gpu(std::int64_t index) const;

  [[nodiscard]] const Problem* problem(ProblemKind kind) const;
  /// Visits the system, GPUs, instances, processes, pairs, other devices and the node's records.
  void for_each_record(const std::function<void(Scope, Record&)>& visit);
  /// Drops every other field, and each list none of whose fields is wanted.
  void keep_only(const FieldSet& fields);
  bool operator==(const Snapshot&) const = default;
};

/// Finds pairs by their two indices, in either order. The pairs must outlive it.
class PairFinder {
 public:
  explicit PairFinder(const std::vector<Pair>& pairs);
  /// Null where there is none.
  const Pair* operator()(std::int64_t one, std::int64_t other) const;

 private:
  std::map<std::pair<std::int64_t, std::int64_t>, const Pair*> by_ends_;
};

/// The gravest thing wrong with the driver or a GPU, as an exit code.
std::optional<ErrorCode> failure_of(const Snapshot& snapshot);
/// For callers that can do nothing without the driver.
void throw_if_driver_is_down(const Snapshot& snapshot);
/// A file of nvidia-smi shows that only by its driver model.
bool runs_windows(const Snapshot& snapshot);

}  // namespace gpufacts
