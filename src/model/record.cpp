#include "model/record.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/text.hpp"
#include "model/plausible.hpp"

namespace gpufacts {
namespace {

/// Records are alike, as a rule, so a field is first looked for where it was in the last one.
constinit std::array<std::atomic<std::uint16_t>, field_table.size()> last_places{};

template <class Entries>
auto place_of(Entries& entries, const Field& field) {
  const auto is_before = [&](const Record::Entry& entry) { return entry.field < &field; };
  std::atomic<std::uint16_t>& last_place = last_places[position_of(field)];
  auto place =
      entries.begin() + std::min<std::ptrdiff_t>(last_place.load(std::memory_order_relaxed), std::ssize(entries));
  if ((place == entries.begin() || is_before(place[-1])) && (place == entries.end() || !is_before(*place)))
    return place;
  place = std::ranges::partition_point(entries, is_before);
  last_place.store(static_cast<std::uint16_t>(place - entries.begin()), std::memory_order_relaxed);
  return place;
}

void bring_to_its_type(Reading<Value>& reading, const Field& field) {
  const auto* real = std::get_if<double>(&*reading);
  const auto* integer = std::get_if<std::int64_t>(&*reading);
  if (real != nullptr && (!std::isfinite(*real) || (field.type() == Type::integer && std::abs(*real) >= 0x1p63))) {
    reading = Reason::implausible;
  } else if (real != nullptr && field.type() == Type::integer) {
    reading = Value(static_cast<std::int64_t>(std::llround(*real)));
  } else if (integer != nullptr && field.type() == Type::real) {
    reading = Value(static_cast<double>(*integer));
  } else if (integer != nullptr && field.type() == Type::flag) {
    reading = Value(*integer != 0);
  } else if (reading->index() != static_cast<std::size_t>(field.type())) {
    throw Error(ErrorCode::failed, "internal error: a value of the wrong type for " + std::string(field.name));
  } else if (const auto* text = std::get_if<std::string>(&*reading); text != nullptr && !is_ascii(*text)) {
    reading = Value(valid_utf8(*text));
  }
}

void keep_within_its_range(Reading<Value>& reading, const Field& field) {
  const Reading<double> number = plausible(field, as_number(*reading));
  // A large whole number keeps all its digits.
  if (!number || (field.type() == Type::real && *number != as_number(*reading))) reading = to_value(number);
}

}  // namespace

const Reading<Value>& Record::get(const Field& field) const {
  // Never destroyed, as a thread that was left behind may still ask.
  static const auto& not_read = *new Reading<Value>;
  const auto place = place_of(entries_, field);
  return place != entries_.end() && place->field == &field ? place->reading : not_read;
}

bool Record::holds(const Field& field) const {
  const auto place = place_of(entries_, field);
  return place != entries_.end() && place->field == &field;
}

// It runs for each field of each record, and GCC stops inlining in a unit as large as this folder.
[[gnu::flatten]] void Record::put(const Field& field, Reading<Value> reading) {
  if (reading) bring_to_its_type(reading, field);
  if (reading && has_a_range(field)) keep_within_its_range(reading, field);
  if (entries_.empty() || entries_.back().field < &field) {
    entries_.emplace_back(&field, std::move(reading));
    return;
  }
  const auto place = place_of(entries_, field);
  if (place != entries_.end() && place->field == &field) {
    place->reading = std::move(reading);
  } else {
    entries_.insert(place, {&field, std::move(reading)});
  }
}

void Record::fill(Scope scope, const FieldSet& fields, const Missing& why) {
  const auto is_wanted = [&](const Field& field) { return field.scope == scope && fields.has(field); };
  const auto held = std::ranges::count_if(entries_, [&](const Entry& entry) { return is_wanted(*entry.field); });
  const auto lacking = static_cast<std::size_t>(std::ranges::count_if(fields_of(scope), is_wanted) - held);
  if (lacking == 0) return;
  std::vector<Entry> filled;
  filled.reserve(entries_.size() + lacking);
  auto next = entries_.begin();
  for (const Field& field : fields_of(scope)) {
    if (next != entries_.end() && next->field == &field) {
      filled.push_back(std::move(*next++));
    } else if (is_wanted(field)) {
      filled.emplace_back(&field, why);
    }
  }
  entries_ = std::move(filled);
}

void Record::keep_only(const FieldSet& fields) {
  std::erase_if(entries_, [&](const Entry& entry) { return !fields.has(*entry.field); });
}

double as_number(const Value& value) {
  const auto* integer = std::get_if<std::int64_t>(&value);
  return integer != nullptr ? static_cast<double>(*integer) : std::get<double>(value);
}

}  // namespace gpufacts
