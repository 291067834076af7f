// Uses every name of the released C++ headers, in the ways that a program may.
#include <cstdio>
#include <gpufacts/gpufacts.hpp>

using namespace gpufacts;

namespace {

template <class... Values>
void use(const Values&... /*values*/) {}

template <class Enum, class... Rest>
constexpr bool count_from_zero(Enum first, Rest... rest) {
  int next = 0;
  return static_cast<int>(first) == next && ((static_cast<int>(rest) == ++next) && ...);
}

static_assert(count_from_zero(Reason::not_supported, Reason::no_permission, Reason::driver_too_old, Reason::gpu_lost,
                              Reason::timed_out, Reason::implausible, Reason::not_in_file, Reason::hidden_from_cuda,
                              Reason::suspended, Reason::no_driver, Reason::not_in_catalogue, Reason::other_namespace,
                              Reason::no_data, Reason::not_read, Reason::driver_error, Reason::other));
static_assert(count_from_zero(EnergyMethod::power_samples, EnergyMethod::counter, EnergyMethod::polled_power));
static_assert(count_from_zero(Throttle::power, Throttle::thermal, Throttle::idle, Throttle::other, Throttle::none));
static_assert(count_from_zero(Precision::fp32, Precision::fp64, Precision::tensor_fp16, Precision::tensor_bf16,
                              Precision::tensor_tf32, Precision::tensor_fp8, Precision::tensor_int8,
                              Precision::tensor_fp4, Precision::tensor_fp64));
static_assert(ErrorCode::bad_input == ErrorCode{2} && ErrorCode::no_such_gpu == ErrorCode{6} &&
              ErrorCode::driver_not_loaded == ErrorCode{9} && ErrorCode::library_missing == ErrorCode{12} &&
              ErrorCode::gpu_lost == ErrorCode{15} && ErrorCode::driver_mismatch == ErrorCode{18} &&
              ErrorCode::failed == ErrorCode{255});
static_assert(std::is_same_v<Value, std::variant<bool, std::int64_t, double, std::string>>);
static_assert(std::is_aggregate_v<Update> && std::is_aggregate_v<Totals> && std::is_aggregate_v<Summary>);
static_assert(std::is_base_of_v<std::runtime_error, Error>);

void use_readings() {
  const Reading<double> some = 1.0;
  const Reading<double> none = Missing{.reason = Reason::no_data, .detail = "none"};
  use(some.has_value(), some.value(), *some, none.value_or(0), none.missing().text(), none.is(Reason::no_data));
  use(some == none, some.map([](double value) { return value; }), Reading<double>::value_type{}, Reading<int>());
  use(to_string(Reason::no_data), Error(ErrorCode::failed, "why").code(), version(), &Machine::load);
}

void use_machines() {
  const Machine machine = Machine::read({.fields = {"name"}, .gpus = "0", .timeout_seconds = 30, .may_wake = true});
  use(machine.system(), machine.pairs(), machine.other_devices(), machine.problems(), machine.json());
  const Facts gpu = Machine::demo().gpus().at(0);
  use(gpu["name"], gpu.text("name"), gpu.number("memory.total"), gpu.flag("persistence_mode"), gpu.processes(),
      gpu.instances());
}

void use_trackers() {
  static_assert(std::is_constructible_v<Tracker, CudaDevice> && std::is_constructible_v<Tracker, std::string_view>);
  static_assert(std::is_default_constructible_v<Tracker> && std::is_nothrow_move_assignable_v<Tracker>);
  Tracker tracker(0, TrackerOptions{0.5, 10, [] {}});
  tracker.region("step", Work{.flops = 1, .precision = Precision::fp32}).end();
  use(tracker.index(), tracker.name(), tracker.reserved_memory(), tracker.pin_calling_thread(), CudaDevice{0}.ordinal);

  const Update u = tracker.update();
  use<double, double, Reading<Energy>, Reading<Throttle>>(u.start, u.end, u.energy, u.throttle);
  const Summary s = tracker.summary("step");
  use<std::uint64_t, double, Reading<Energy>>(s.count, s.seconds, s.energy);
  use<double, Reading<Energy>>(u.total.seconds, u.total.energy);
  use(std::vector<Reading<double>>{u.power_mean, u.gpu_utilization, u.memory_utilization, u.sm_activity});
  use(std::vector<Reading<double>>{u.tensor_activity, u.memory_activity, u.pcie_rx, u.pcie_tx, u.throttled_seconds});
  use(std::vector<Reading<double>>{u.sm_clock, u.sm_clock_max, u.power_limit, u.temperature, u.temperature_slowdown});
  use(std::vector<Reading<double>>{u.fan, u.memory_free, u.memory_total, u.memory_reserved, u.total.pcie_rx_bytes});
  use(std::vector<Reading<double>>{u.total.pcie_tx_bytes, u.total.throttled_seconds, s.energy_mean, s.energy_spread});
  use(std::vector<Reading<double>>{s.power_mean, s.throttled_seconds, s.flops_per_second, s.mfu});
  use(s.energy->joules, to_string(s.energy->method), s.energy->resolution, s.energy->unmeasured_seconds,
      s.energy->includes_cpu, to_string(Throttle::none));
}

}  // namespace

int main() {
  use_readings();
  use_machines();
  use_trackers();
  std::puts("all names work");
}
