#pragma once

#include <bitset>
#include <initializer_list>
#include <string_view>

#include "model/fields/cuda.hpp"
#include "model/fields/errors.hpp"
#include "model/fields/hardware.hpp"
#include "model/fields/host.hpp"
#include "model/fields/operation.hpp"

namespace gpufacts {

/// Every field, in the order of every output.
inline constexpr auto field_table = concatenate(
    rows::system, rows::identity, rows::compute, rows::memory, rows::peaks, rows::load, rows::activity, rows::thermal,
    rows::power, rows::clocks, rows::pci, rows::ecc, rows::mig, rows::modes, rows::throttling, rows::module_power,
    rows::power_smoothing, rows::topology, rows::firmware, rows::vgpu, rows::ecc_locations, rows::repair,
    rows::cuda_device, rows::cuda_execution, rows::cuda_memory, rows::cuda_host, rows::cuda_sharing,
    rows::cuda_textures, rows::cuda_surfaces, rows::process, rows::pair, rows::other_device);

/// The field with that name or alias, or null.
const Field* find_field(Scope scope, std::string_view name);
/// The same, but a name that is no field throws a bad_input Error that suggests the nearest.
const Field& field_named(Scope scope, std::string_view name);
/// The name that a user most likely meant, or nothing when none is near.
std::string_view nearest_field_name(Scope scope, std::string_view mistyped);
std::string_view name_of(Scope scope);

/// A field named in the source. A name that is not in the table does not compile.
template <Scope Of>
class Key {
 public:
  consteval Key(const char* name) {
    const std::string_view wanted = name;
    while (field_table.at(index_).name != wanted || field_table.at(index_).scope != Of) ++index_;
  }
  constexpr operator const Field&() const { return field_table[index_]; }

 private:
  std::size_t index_ = 0;
};

using SystemKey = Key<Scope::system>;
using GpuKey = Key<Scope::gpu>;
using PairKey = Key<Scope::pair>;

class FieldSet {
 public:
  FieldSet() = default;
  FieldSet(std::initializer_list<GpuKey> keys) { add(keys); }

  /// All fields of all scopes, but for those with one of these traits.
  static FieldSet all_but(unsigned traits);
  static FieldSet of(Scope scope);

  FieldSet& add(const Field& field) {
    members_.set(position(field));
    return *this;
  }
  FieldSet& add(std::initializer_list<GpuKey> keys) { return add<Scope::gpu>(keys); }
  template <Scope Of>
  FieldSet& add(std::initializer_list<Key<Of>> keys) {
    for (const Field& field : keys) add(field);
    return *this;
  }
  FieldSet& add(const FieldSet& other) {
    members_ |= other.members_;
    return *this;
  }
  FieldSet& remove(const Field& field) {
    members_.reset(position(field));
    return *this;
  }

  [[nodiscard]] bool has(const Field& field) const { return members_.test(position(field)); }
  [[nodiscard]] bool overlaps(const FieldSet& other) const { return (members_ & other.members_).any(); }
  [[nodiscard]] bool has_any_with(Trait trait) const;

 private:
  static std::size_t position(const Field& field) { return static_cast<std::size_t>(&field - field_table.data()); }

  std::bitset<field_table.size()> members_;
};

}  // namespace gpufacts
