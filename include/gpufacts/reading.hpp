#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include <gpufacts/error.hpp>

namespace gpufacts {

/// Why a value is missing. Later releases may add reasons at the end.
enum class Reason : std::uint8_t {
  not_supported,
  no_permission,
  driver_too_old,
  gpu_lost,
  timed_out,
  implausible,
  not_in_file,
  hidden_from_cuda,
  suspended,
  no_driver,
  not_in_catalogue,
  other_namespace,
  no_data,
  not_read,
  driver_error,
  other,  ///< A reason that only a later release knows; its text is in the detail.
};

/// The text that every output uses for a reason, such as "not supported".
std::string_view to_string(Reason reason) noexcept;

struct Missing {
  Reason reason;
  std::string detail{};

  /// The reason's text, followed by a colon and the detail if there is one.
  [[nodiscard]] std::string text() const;
  bool operator==(const Missing&) const = default;
};

/// A value, or the reason why there is none.
template <class T>
class [[nodiscard]] Reading {
 public:
  using value_type = T;

  Reading() : Reading(Reason::not_read) {}
  Reading(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Reading(Missing missing) : state_(std::in_place_index<1>, std::move(missing)) {}
  Reading(Reason reason) : Reading(Missing{reason}) {}

  [[nodiscard]] bool has_value() const noexcept { return state_.index() == 0; }
  /// A Reading<bool> has no such test, since `if (flag)` would be true for a flag that is off.
  explicit operator bool() const noexcept requires(!std::is_same_v<T, bool>) { return has_value(); }

  /// Throws an Error that gives the reason when there is no value.
  [[nodiscard]] const T& value() const {
    if (!has_value()) throw_for_no_value();
    return *std::get_if<0>(&state_);
  }
  const T& operator*() const { return value(); }
  const T* operator->() const { return &value(); }
  /// For changing the value in place. Null where there is none.
  [[nodiscard]] T* get_if() noexcept { return std::get_if<0>(&state_); }
  [[nodiscard]] T value_or(T fallback) const { return has_value() ? value() : std::move(fallback); }

  /// Why there is no value. Call it only on a reading that has none.
  [[nodiscard]] const Missing& missing() const { return std::get<1>(state_); }
  [[nodiscard]] bool is(Reason reason) const noexcept {
    const Missing* why = std::get_if<1>(&state_);
    return why != nullptr && why->reason == reason;
  }

  /// Applies a function to the value and keeps a reason as it is. The function may itself return a Reading.
  template <class Function>
  [[nodiscard]] auto map(Function&& function) const {
    using Result = std::decay_t<std::invoke_result_t<Function, const T&>>;
    constexpr bool is_reading = requires(Result result) { result.missing(); };
    using Mapped = std::conditional_t<is_reading, Result, Reading<Result>>;
    return has_value() ? Mapped(std::invoke(std::forward<Function>(function), value())) : Mapped(missing());
  }

  bool operator==(const Reading&) const = default;

 private:
  /// Apart, so that value() is small enough to inline.
  [[noreturn]] void throw_for_no_value() const { throw Error(ErrorCode::failed, "no value: " + missing().text()); }

  std::variant<T, Missing> state_;
};

/// What a field can hold. Numbers are in base units, and text is valid UTF-8.
using Value = std::variant<bool, std::int64_t, double, std::string>;

}  // namespace gpufacts
