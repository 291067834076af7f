#include "model/fields.hpp"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

constexpr std::array<std::string_view, 5> scope_names{"system", "gpu", "process", "pair", "other_device"};

}  // namespace

const Field* find_field(Scope scope, std::string_view name) {
  using Index = std::array<std::unordered_map<std::string_view, const Field*>, scope_names.size()>;
  static const Index index = [] {
    Index by_name;
    for (const Field& field : field_table) {
      auto& names = by_name[static_cast<std::size_t>(field.scope)];
      names.emplace(field.name, &field);
      if (!field.alias.empty()) names.emplace(field.alias, &field);
    }
    return by_name;
  }();
  const auto& names = index[static_cast<std::size_t>(scope)];
  const auto found = names.find(name);
  return found == names.end() ? nullptr : found->second;
}

std::string_view nearest_field_name(Scope scope, std::string_view mistyped) {
  std::vector<std::string_view> names;
  for (const Field& field : field_table) {
    if (field.scope == scope) names.insert(names.end(), {field.name, field.alias});
  }
  return nearest_word(mistyped, names);
}

const Field& field_named(Scope scope, std::string_view name) {
  if (const Field* field = find_field(scope, name)) return *field;
  const std::string_view nearest = nearest_field_name(scope, name);
  throw Error(ErrorCode::bad_input, formatted("no {} field is named \"{}\"{}", name_of(scope), name,
                                              nearest.empty() ? "" : formatted("; did you mean \"{}\"?", nearest)));
}

std::string_view name_of(Scope scope) { return scope_names[static_cast<std::size_t>(scope)]; }

FieldSet FieldSet::all_but(unsigned traits) {
  FieldSet set;
  for (const Field& field : field_table) {
    if (!field.is(traits)) set.add(field);
  }
  return set;
}

FieldSet FieldSet::of(Scope scope) {
  FieldSet set;
  for (const Field& field : field_table) {
    if (field.scope == scope) set.add(field);
  }
  return set;
}

FieldSet& FieldSet::add(const FieldSet& other) {
  for (std::size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
  return *this;
}

bool FieldSet::overlaps(const FieldSet& other) const {
  for (std::size_t i = 0; i < words_.size(); ++i) {
    if ((words_[i] & other.words_[i]) != 0) return true;
  }
  return false;
}

bool FieldSet::has_any_with(Trait trait) const {
  return std::any_of(field_table.begin(), field_table.end(),
                     [&](const Field& field) { return field.is(trait) && has(field); });
}

}  // namespace gpufacts
