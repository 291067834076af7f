#include "model/fields.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

constexpr auto scope_names =
    std::to_array<std::string_view>({"system", "gpu", "process", "pair", "other_device", "rdma_port", "pci_device"});

using FieldsByName = std::unordered_map<std::string_view, const Field*>;

struct FieldIndex {
  std::array<FieldsByName, scope_names.size()> by_scope;
  FieldsByName of_all_scopes;

  FieldIndex() {
    for (const Field& field : field_table) {
      FieldsByName& names = by_scope[static_cast<std::size_t>(field.scope)];
      names.emplace(field.name, &field);
      if (!field.alias.empty()) names.emplace(field.alias, &field);
      if (field.scope == Scope::gpu || !of_all_scopes.contains(field.name)) of_all_scopes[field.name] = &field;
    }
  }
};

const FieldIndex& field_index() {
  // Never destroyed, as a thread that was left behind may still ask.
  static const FieldIndex& index = *new FieldIndex;
  return index;
}

const Field* find_in(const FieldsByName& fields, std::string_view name) {
  const auto found = fields.find(name);
  return found == fields.end() ? nullptr : found->second;
}

}  // namespace

static_assert(std::ranges::is_sorted(field_table, {}, &Field::scope));

std::span<const Field> fields_of(Scope scope) {
  return {std::ranges::lower_bound(field_table, scope, {}, &Field::scope),
          std::ranges::upper_bound(field_table, scope, {}, &Field::scope)};
}

const Field* find_field(Scope scope, std::string_view name) {
  return find_in(field_index().by_scope[static_cast<std::size_t>(scope)], name);
}

const Field* find_field_of_any_scope(std::string_view name) { return find_in(field_index().of_all_scopes, name); }

std::string_view nearest_field_name(Scope scope, std::string_view mistyped) {
  std::vector<std::string_view> names;
  for (const Field& field : fields_of(scope)) names.insert(names.end(), {field.name, field.alias});
  return nearest_word(mistyped, names);
}

const Field& field_named(Scope scope, std::string_view name) {
  if (const Field* field = find_field(scope, name)) return *field;
  const std::string_view nearest = nearest_field_name(scope, name);
  throw Error(ErrorCode::bad_input, formatted("no {} field is named \"{}\"{}", name_of(scope), name,
                                              nearest.empty() ? "" : formatted("; did you mean \"{}\"?", nearest)));
}

std::string_view name_of(Scope scope) { return scope_names[static_cast<std::size_t>(scope)]; }

FieldSet FieldSet::starting_with(std::string_view prefix) {
  return where([&](const Field& field) { return field.scope == Scope::gpu && field.name.starts_with(prefix); });
}

FieldSet& FieldSet::remove(const FieldSet& other) {
  for (std::size_t i = 0; i < words_.size(); ++i) words_[i] &= ~other.words_[i];
  return *this;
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

std::vector<const Field*> FieldSet::members() const {
  std::vector<const Field*> fields;
  for (std::size_t word = 0; word < words_.size(); ++word) {
    for (std::uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
      fields.push_back(&field_table.at(64 * word + static_cast<std::size_t>(std::countr_zero(bits))));
    }
  }
  return fields;
}

}  // namespace gpufacts
