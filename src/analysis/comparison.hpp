#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "model/snapshot.hpp"

namespace gpufacts {

/// How some machines differ from the usual one in one field.
struct Difference {
  std::string_view field;
  std::vector<unsigned> gpus;  ///< Empty for a field of anything but a GPU.
  std::optional<std::pair<std::int64_t, std::int64_t>> pair;
  Unit unit;
  Value value;
  Value usual;
  std::string device{};  ///< An RDMA port's name, or a PCI address.
};

/// Machines that are alike.
struct Group {
  std::vector<std::size_t> machines;
  std::vector<Difference> differences;
};

/// Why equal fields do not show that a machine is like the others.
struct Shortfall {
  std::size_t machine = 0;
  std::size_t listed_gpus = 0;
  std::size_t reported_gpus = 0;
  /// The most fields that any of its GPUs has in common with another machine, where those are few.
  std::optional<std::size_t> few_fields{};

  [[nodiscard]] bool lacks_gpus() const { return listed_gpus == 0 || listed_gpus < reported_gpus; }
};

/// Compares any number of machines, keeping only a small number for each of their fields.
class Comparison {
 public:
  struct Options {
    /// Also identifiers and moving readings.
    bool counts_everything = false;
    /// The user chose some GPUs, so the others are not missed.
    bool has_chosen_gpus = false;
  };
  explicit Comparison(Options options) : options_(options) {}

  void add(const Snapshot& snapshot);
  /// The usual value of a field is the commonest, and in a tie the first. The largest group comes first.
  [[nodiscard]] std::vector<Group> groups() const;
  [[nodiscard]] std::vector<Shortfall> shortfalls() const;

 private:
  struct Place {
    std::string_view field{};
    std::int64_t first = -1;  ///< A GPU, or with the second a pair.
    std::int64_t second = -1;
    std::string device{};
    auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
  };
  struct Column {
    Unit unit{};
    std::vector<Value> values;
    std::unordered_map<Value, std::uint32_t> numbers;
    std::vector<std::uint32_t> counts;
  };
  struct Cell {
    std::uint32_t column;
    std::uint32_t value;
    auto operator<=>(const Cell&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
  };
  Cell cell_for(const Place& place, Unit unit, const Value& value);
  void add_cell(const Place& place, Unit unit, const Value& value);
  void add_record(const Record& record, Place place);
  [[nodiscard]] std::vector<Difference> differences_of(const std::vector<Cell>& cells,
                                                       const std::vector<std::uint32_t>& usual) const;

  Options options_;
  /// One for each machine, without the count of fields.
  std::vector<Shortfall> gpu_counts_;
  std::map<Place, std::uint32_t> column_at_;
  std::vector<Place> places_;
  std::vector<Column> columns_;
  std::vector<std::vector<Cell>> machines_;
};

}  // namespace gpufacts
