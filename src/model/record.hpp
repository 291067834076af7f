#pragma once

#include <string>
#include <vector>

#include "base/pci.hpp"
#include "model/fields.hpp"
#include "model/reasons.hpp"

namespace gpufacts {

/// A key that only a later release knows, kept so that writing a file again loses nothing.
struct UnknownKey {
  std::string name;
  std::string json;      ///< Its value as JSON text; empty if the file has only a reason for it.
  std::string reason{};  ///< Its entry under "unavailable", if any.
  bool operator==(const UnknownKey&) const = default;
};

template <class T>
Reading<Value> to_value(const T& value) {
  if constexpr (std::is_same_v<T, Missing> || std::is_same_v<T, Reason> || std::is_same_v<T, Reading<Value>>) {
    return value;
  } else if constexpr (requires { value.missing(); }) {
    return value.has_value() ? to_value(*value) : value.missing();
  } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, Value> || std::is_floating_point_v<T>) {
    return Value(value);
  } else if constexpr (std::is_integral_v<T>) {
    return Value(static_cast<std::int64_t>(value));
  } else {
    return Value(std::string(value));
  }
}

/// Takes an integer or a real.
double as_number(const Value& value);

/// The readings of one thing, in the table's order.
class Record {
 public:
  struct Entry {
    Entry(const Field* its_field, Reading<Value>&& its_reading) : field(its_field), reading(std::move(its_reading)) {}

    const Field* field;
    Reading<Value> reading;
    bool operator==(const Entry&) const = default;
  };

  /// A field that was never set is "not read".
  const Reading<Value>& get(const Field& field) const;
  [[nodiscard]] bool holds(const Field& field) const;
  /// Brings a number to the field's type and text to valid UTF-8. An implausible number becomes a reason.
  void put(const Field& field, Reading<Value> reading);
  /// Gives a reason to each of these fields that has not been set.
  void fill(Scope scope, const FieldSet& fields, const Missing& why);
  void keep_only(const FieldSet& fields);
  void reserve(std::size_t count) { entries_.reserve(count); }

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  bool operator==(const Record&) const = default;

  std::vector<UnknownKey> unknown_keys;

 protected:
  template <class T>
  Reading<T> get_as(const Field& field) const {
    return get(field).map([](const Value& value) { return std::get<T>(value); });
  }

 private:
  std::vector<Entry> entries_;
};

/// A record with typed access by names that the compiler checks.
template <Scope Of>
class RecordOf : public Record {
 public:
  static constexpr Scope scope = Of;

  const Reading<Value>& operator[](Key<Of> key) const { return get(key); }
  Reading<std::string> text(Key<Of> key) const { return get_as<std::string>(key); }
  Reading<std::int64_t> integer(Key<Of> key) const { return get_as<std::int64_t>(key); }
  Reading<double> number(Key<Of> key) const { return get(key).map(as_number); }
  Reading<bool> flag(Key<Of> key) const { return get_as<bool>(key); }
  [[nodiscard]] bool is_on(Key<Of> key) const { return flag(key).value_or(false); }
  /// The value as people read it, with its unit.
  Reading<std::string> shown(Key<Of> key) const {
    const Field& field = key;
    return get(field).map([&](const Value& value) { return display(value, field.unit); });
  }

  /// Takes a value, a reading or a reason.
  template <class T>
  void set(Key<Of> key, const T& value) {
    put(key, to_value(value));
  }
  /// Like set, but a value that is already there stays.
  template <class T>
  void offer(Key<Of> key, const T& value) {
    if (!get(key)) set(key, value);
  }

  bool operator==(const RecordOf&) const = default;
};

template <Scope Of>
std::optional<PciAddress> pci_address_of(const RecordOf<Of>& record) {
  return PciAddress::parse(record.text("pci.bus_id").value_or(""));
}

}  // namespace gpufacts
