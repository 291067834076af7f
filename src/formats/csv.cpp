#include "formats/csv.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpufacts {
namespace {

// Spreadsheets skip white space before a formula, and those for East Asia take the full-width signs too.
std::string without_formula(std::string_view text) {
  const auto begins_with = [start = trim(text)](std::string_view sign) { return start.starts_with(sign); };
  const bool is_formula = std::ranges::any_of(std::array{"=", "+", "-", "@", "＝", "＋", "－", "＠"}, begins_with);
  return (is_formula ? "'" : "") + std::string(text);
}

}  // namespace

std::string csv_cell(std::string_view text, CsvDialect dialect) {
  std::string cell(text);
  if (dialect == CsvDialect::nvidia_smi) std::ranges::replace(cell, ',', ';');
  // Where the comma is the decimal sign, spreadsheets begin a new cell at each semicolon.
  std::vector<std::string> parts;
  for (const std::string_view part : split(cell, ';')) parts.push_back(without_formula(part));
  cell = join(parts, ";");
  if (dialect == CsvDialect::nvidia_smi) return boost::algorithm::replace_all_copy(cell, "\"", R"(\x22)");
  if (cell.find_first_of(",;\" \t\r\n") == std::string::npos) return cell;
  return '"' + boost::algorithm::replace_all_copy(cell, "\"", R"("")") + '"';
}

}  // namespace gpufacts
