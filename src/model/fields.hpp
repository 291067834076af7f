#pragma once

#include <array>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "model/fields/cuda.hpp"
#include "model/fields/errors.hpp"
#include "model/fields/hardware.hpp"
#include "model/fields/host.hpp"
#include "model/fields/node.hpp"
#include "model/fields/operation.hpp"
#include "model/fields/power_control.hpp"

namespace gpufacts {

/// Every field, in the order of every output.
inline constexpr auto field_table = concatenate(
    rows::system, rows::host_load, rows::host_hardware, rows::identity, rows::compute, rows::memory, rows::peaks,
    rows::availability, rows::load, rows::activity, rows::thermal, rows::power, rows::clocks, rows::pci, rows::ecc,
    rows::mig, rows::modes, rows::throttling, rows::base_power, rows::module_power, rows::power_smoothing,
    rows::topology, rows::firmware, rows::vgpu, rows::ecc_locations, rows::repair, rows::cuda_device,
    rows::cuda_execution, rows::cuda_memory, rows::cuda_host, rows::cuda_sharing, rows::cuda_textures,
    rows::cuda_surfaces, rows::process, rows::pair, rows::other_device, rows::rdma_port, rows::pci_device);

constexpr std::size_t position_of(const Field& field) { return static_cast<std::size_t>(&field - field_table.data()); }

/// A scope's fields stand together in the table.
std::span<const Field> fields_of(Scope scope);
/// The field with that name or alias, or null.
const Field* find_field(Scope scope, std::string_view name);
/// The same, but a name that is no field throws a bad_input Error that suggests the nearest.
const Field& field_named(Scope scope, std::string_view name);
/// Not by an alias. Where scopes share the name, the GPU's.
const Field* find_field_of_any_scope(std::string_view name);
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
using ProcessKey = Key<Scope::process>;
using PairKey = Key<Scope::pair>;
using PortKey = Key<Scope::rdma_port>;
using PciKey = Key<Scope::pci_device>;

class FieldSet {
 public:
  constexpr FieldSet() = default;
  constexpr FieldSet(std::initializer_list<GpuKey> keys) { add(keys); }

  template <class Test>
  static constexpr FieldSet where(Test belongs) {
    FieldSet set;
    for (const Field& field : field_table) {
      if (belongs(field)) set.add(field);
    }
    return set;
  }
  // These three are worked out by the compiler, since a sampler asks for them all the time.
  /// All fields of all scopes, but for those with one of these traits.
  static consteval FieldSet all_but(unsigned traits) {
    return where([=](const Field& field) { return !field.is(traits); });
  }
  static consteval FieldSet with(Trait trait) {
    return where([=](const Field& field) { return field.is(trait); });
  }
  static consteval FieldSet of(Scope scope) {
    return where([=](const Field& field) { return field.scope == scope; });
  }
  /// The fields of a GPU whose names start so.
  static FieldSet starting_with(std::string_view prefix);

  constexpr FieldSet& add(const Field& field) {
    words_[position_of(field) / 64] |= bit_of(field);
    return *this;
  }
  template <Scope Of>
  constexpr FieldSet& add(std::initializer_list<Key<Of>> keys) {
    for (const Field& field : keys) add(field);
    return *this;
  }
  // After the template, or Clang cannot evaluate it in a constant.
  constexpr FieldSet& add(std::initializer_list<GpuKey> keys) { return add<Scope::gpu>(keys); }
  FieldSet& add(const FieldSet& other);
  FieldSet& remove(const Field& field) {
    words_[position_of(field) / 64] &= ~bit_of(field);
    return *this;
  }

  FieldSet& remove(const FieldSet& other);

  [[nodiscard]] bool has(const Field& field) const { return (words_[position_of(field) / 64] & bit_of(field)) != 0; }
  [[nodiscard]] bool overlaps(const FieldSet& other) const;

  /// In the table's order.
  [[nodiscard]] std::vector<const Field*> members() const;
  bool operator==(const FieldSet&) const = default;

 private:
  static constexpr std::uint64_t bit_of(const Field& field) { return std::uint64_t{1} << position_of(field) % 64; }

  // Not a bitset, which cannot be a constant: a sampler may still run while statics are built or destroyed.
  std::array<std::uint64_t, (field_table.size() + 63) / 64> words_{};
};

}  // namespace gpufacts
