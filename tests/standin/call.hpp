#pragma once

#include <algorithm>
#include <memory>
#include <type_traits>

#include "scenario.hpp"
#include "system.hpp"

namespace standin {

/// Thrown to end a call with a status.
struct Failure {
  int status;
};

/// A value's words, taken in order. Numbers that are left out read as 0.
class Words {
 public:
  explicit Words(const std::string& text) : words_(split(text)) {}
  [[nodiscard]] bool empty() const { return next_ >= words_.size(); }
  std::string word() { return empty() ? "0" : words_[next_++]; }
  template <class Number = unsigned long long>
  Number number() {
    return static_cast<Number>(std::stoull(word(), nullptr, 0));
  }
  template <class... Numbers>
  void into(Numbers&... numbers) {
    ((numbers = number<Numbers>()), ...);
  }

 private:
  std::vector<std::string> words_;
  std::size_t next_ = 0;
};

/// One call of a driver function, and its view of the scenario.
class Call {
 public:
  /// Logs the call, and stays here while the scenario says "hang".
  Call(const char* function, Device device, Inputs inputs);
  /// Only a view of the scenario.
  static Call unlogged();

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] double time() const { return time_; }
  [[nodiscard]] const Scenario& scenario() const { return *scenario_; }
  /// The same moment, for another device.
  [[nodiscard]] Call about(Device device) const;

  /// The value given under the function's own name. This and the next two throw for "error N".
  [[nodiscard]] std::optional<std::string> answer() const { return find(function_, inputs_); }
  [[nodiscard]] std::optional<std::string> find(std::string_view key, const Inputs& inputs = {}) const;
  /// A value that several functions share. The scenario must have it.
  [[nodiscard]] std::string fact(std::string_view key) const;
  [[nodiscard]] double number(std::string_view key) const { return std::stod(fact(key)); }
  /// The exact integral of a curve over time.
  [[nodiscard]] double integral(std::string_view key, double from, double to, const Inputs& inputs = {}) const;
  [[nodiscard]] double mean(std::string_view key, double from, double to, const Inputs& inputs = {}) const {
    return integral(key, from, to, inputs) / (to - from);
  }

 private:
  Call() = default;

  const char* function_ = "";
  Device device_;
  Inputs inputs_;
  std::shared_ptr<const Scenario> scenario_;
  double time_ = 0;
};

bool is_absent(const char* function);

struct Address {
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned device = 0;
};
Address parse_address(const std::string& bus_id);

/// Makes a function with the vendor's signature out of `Body`, which takes a Call and then the same parameters.
/// `Api` turns parameters into a Call and says whether the library is ready for it.
template <class Api, class Name, class Body, class Status, class... Parameters>
constexpr auto entry_point(Name /*name*/, Body /*body*/, Status (* /*like*/)(Parameters...)) {
  return +[](Parameters... arguments) {
    try {
      const Call call = Api::begin(Name{}(), arguments...);
      static_cast<void>(call.answer());
      Body{}(call, arguments...);
      return Status{};
    } catch (const Failure& failure) {
      return static_cast<Status>(failure.status);
    }
  };
}

}  // namespace standin
