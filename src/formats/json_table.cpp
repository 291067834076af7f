#include "formats/json_table.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "formats/json_object.hpp"

namespace gpufacts {
namespace {

constexpr std::string_view no_value = "-";
constexpr char same_as = '=';

std::string packed(const std::vector<std::optional<double>>& values) {
  const bool is_constant = std::ranges::count(values, values.front()) == std::ssize(values);
  std::string text;
  for (const std::optional<double>& value : values) {
    if (!text.empty()) text += ' ';
    text += value && std::isfinite(*value) ? formatted("{}", *value) : std::string(no_value);
    if (is_constant) break;
  }
  return text;
}

}  // namespace

double bounded(double number, const JsonPart& where) {
  constexpr double largest = 1e30;
  if (std::abs(number) > largest) where.refuse("must be below 1e30");
  return std::abs(number) < 1 / largest ? 0 : number;
}

void TableWriter::next_row() {
  ++rows_;
  next_column_ = 0;
}

void TableWriter::operator()(std::string_view name, std::optional<double> value) {
  if (next_column_ == columns_.size()) columns_.push_back({.name = std::string(name)});
  columns_[next_column_++].values.push_back(value);
}

Json TableWriter::done() const {
  JsonObject table;
  table.add("rows", rows_);
  for (const Column& column : columns_) {
    const Column& first_equal = *std::ranges::find(columns_, column.values, &Column::values);
    const std::string text = packed(column.values);
    const std::string reference = same_as + first_equal.name;
    table.add(column.name, &first_equal != &column && reference.size() < text.size() ? reference : text);
  }
  return table.done();
}

TableReader::Column TableReader::parse(std::string_view name) const {
  const JsonPart named = table_[name];
  const std::string_view text = named.as<std::string>("text");
  const JsonPart part = text.starts_with(same_as) ? table_[text.substr(1)] : named;
  Column column;
  for (std::string_view rest = trim(part.as<std::string>("text")); !rest.empty() && column.size() <= rows_;) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    if (word.empty()) continue;
    const std::optional<double> number = parse_real(word);
    if (!number && word != no_value) part.refuse("must hold only numbers");
    column.push_back(number ? std::optional(bounded(*number, part)) : std::nullopt);
  }
  if (column.size() != 1 && column.size() != rows_) part.refuse(formatted("must hold {}", counted(rows_, "number")));
  return column;
}

void TableReader::operator()(std::string_view name, std::optional<double>& value) {
  if (next_column_ == columns_.size()) columns_.push_back(parse(name));
  const Column& column = columns_[next_column_++];
  value = column.size() == 1 ? column.front() : column.at(row_);
}

void TableReader::operator()(std::string_view name, double& value) {
  std::optional<double> number;
  (*this)(name, number);
  if (!number) table_[name].refuse("must have a number in every row");
  value = *number;
}

void TableReader::or_zero(std::string_view name, double& value) {
  if (next_column_ == columns_.size() && !table_.has(name)) columns_.push_back({0.0});
  (*this)(name, value);
}

std::uint32_t TableReader::whole_in(std::string_view name) {
  double number = 0;
  (*this)(name, number);
  if (number < 0 || number > UINT32_MAX || number != std::floor(number)) table_[name].refuse("must hold whole numbers");
  return static_cast<std::uint32_t>(number);
}

}  // namespace gpufacts
