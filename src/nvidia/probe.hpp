#pragma once

#include <initializer_list>
#include <optional>

#include "base/shared.hpp"
#include "model/snapshot.hpp"
#include "nvidia/nvml.hpp"

namespace gpufacts {

/// A driver call that is made at most once, and only if a wanted field needs it.
template <class T>
class Lazy {
 public:
  explicit Lazy(std::function<Reading<T>()> call) : call_(std::move(call)) {}
  const Reading<T>& operator()() const {
    if (!answer_) answer_ = call_();
    return *answer_;
  }

 private:
  std::function<Reading<T>()> call_;
  mutable std::optional<Reading<T>> answer_;
};

/// Reads the wanted fields of one NVML device. Each is stored at once, so a call that hangs loses only the later ones.
class Probe {
 public:
  Probe(nvml::Handle device, const FieldSet& wanted, Shared<Gpu>& gpu) : device_(device), wanted_(wanted), gpu_(gpu) {}

  [[nodiscard]] nvml::Handle device() const { return device_; }

  /// Any function of the device's handle and these inputs.
  template <class Query, class... Inputs>
  [[nodiscard]] auto query(Query ask, Inputs... inputs) const {
    using Answer = typename decltype(ask(device_, inputs...))::value_type;
    return Lazy<Answer>([=, device = device_] { return ask(device, inputs...); });
  }
  template <class... Parameters, class... Inputs>
  [[nodiscard]] auto call(Function<Parameters...> function, Inputs... inputs) const {
    return query([=](nvml::Handle device) { return nvml::get(function, device, inputs...); });
  }
  template <class... Parameters, class... Inputs>
  [[nodiscard]] auto text(Function<Parameters...> function, Inputs... inputs) const {
    return query([=](nvml::Handle device) { return nvml::get_text(function, device, inputs...); });
  }
  [[nodiscard]] Lazy<double> field(nvml::FieldId id, unsigned scope = 0) const {
    return query(nvml::get_field, id, scope);
  }

  template <class T, class Convert = std::identity>
  void read(GpuKey key, const Lazy<T>& source, Convert convert = {}) {
    read_field(key, source, convert);
  }
  template <class T, class Convert = std::identity>
  void read_field(const Field& field, const Lazy<T>& source, Convert convert = {}) {
    if (needs(field)) store(field, to_value(source().map(convert)));
  }
  void refuse(const Field& field, const Missing& why) {
    if (needs(field)) store(field, why);
  }

  [[nodiscard]] bool needs(const Field& field) const { return !is_lost_ && wanted_.has(field); }

 private:
  void store(const Field& field, const Reading<Value>& reading);

  nvml::Handle device_;
  const FieldSet& wanted_;
  Shared<Gpu>& gpu_;
  bool is_lost_ = false;
};

// Conversions for Probe::read.
inline double from_milli(double thousandths) { return thousandths / 1e3; }
inline double from_mega(double millions) { return millions * 1e6; }
template <std::size_t Place>
inline constexpr auto output = [](const auto& outputs) { return outputs[Place]; };

/// Names an enum's values from 0 up. Enums grow, so a later value keeps its number.
class Names {
 public:
  Names(std::initializer_list<std::string_view> names) : names_(names) {}
  template <class Number>
  Reading<std::string> operator()(Number value) const {
    return name(static_cast<std::size_t>(value));
  }

 private:
  /// An empty name stands for "not supported".
  Reading<std::string> name(std::size_t value) const;
  std::vector<std::string_view> names_;
};

// The readers, by subject.
void read_identifiers(Probe& probe);
void read_hardware(Probe& probe);
void read_operation(Probe& probe);
void read_power_control(Probe& probe);
void read_errors(Probe& probe);
void read_connections(Probe& probe);
void read_memory_use(Probe& probe);
Reading<std::vector<Process>> read_processes(nvml::Handle device);
void read_instances(nvml::Handle device, const FieldSet& wanted, Shared<Gpu>& result);

}  // namespace gpufacts
