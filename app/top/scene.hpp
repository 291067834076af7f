#pragma once

#include <deque>

#include "history/event.hpp"
#include "model/watched.hpp"

// What `top` has to show.
namespace gpufacts::top {

consteval const Field* field_of(const Field& field) { return &field; }
inline constexpr std::array graphed_fields{
    field_of(GpuKey("activity.sm")),       field_of(GpuKey("utilization.gpu")),
    field_of(GpuKey("memory.used")),       field_of(GpuKey("activity.tensor")),
    field_of(GpuKey("power.draw")),        field_of(SystemKey("host.utilization.cpu")),
    field_of(GpuKey("activity.memory")),   field_of(GpuKey("temperature.gpu")),
    field_of(GpuKey("clocks.current.sm")), field_of(GpuKey("pcie.rx"))};

inline constexpr std::size_t most_graph_points = 400;

struct GraphPoint {
  double time;  ///< In steady seconds.
  std::array<std::optional<float>, graphed_fields.size()> values{};

  /// Takes the graphed fields that the record has.
  void take_from(const Record& record);
};

struct Machine {
  std::string host{};  ///< Empty for this one.
  Watched now{};
  /// Why a host has nothing to show at present.
  std::optional<std::string> trouble{};
  std::map<std::int64_t, std::deque<GraphPoint>> histories{};  ///< By the GPU's index, oldest first.

  void advance(Watched newest, double time);
};

struct PlacedGpu {
  const Machine* machine;
  const Gpu* gpu;

  [[nodiscard]] Watched::Events events() const;
  /// "GPU 3", after any host's name.
  [[nodiscard]] std::string title() const;
};

/// Where a replay stands.
struct Replay {
  history::Second time;
  bool is_minute;
  bool is_at_the_end;
  /// The last ones up to that time, oldest first.
  std::vector<history::Event> events;
};

struct Scene {
  std::vector<Machine> machines;
  std::optional<Replay> replay{};

  /// Those of every machine that is not in trouble.
  [[nodiscard]] std::vector<PlacedGpu> gpus() const;
  /// With that host alone, which must be one of its own.
  [[nodiscard]] Scene only(const std::string& host) const;
  [[nodiscard]] bool has_hosts() const { return !machines.front().host.empty(); }
};

}  // namespace gpufacts::top
