#include "python/source.hpp"

#include <algorithm>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "os/files.hpp"

namespace gpufacts::python {
namespace {

constexpr std::size_t largest_source = 4U << 20U;
constexpr std::size_t most_kept_bytes = 8U << 20U;
constexpr std::size_t longest_line = 200;

bool opens_a_loop(std::string_view code) {
  return code.starts_with("for ") || code.starts_with("while ") || code.starts_with("async for ");
}

bool has_a_comprehension(std::string_view code) {
  code = code.substr(0, code.find('#'));
  const std::size_t start = code.find(" for ");
  return start != std::string_view::npos && contains(code.substr(start), " in ");
}

}  // namespace

std::string read_source_file(const std::string& file) {
  return file.starts_with('/') && is_regular_file(file) ? read_file(file, largest_source).value_or("") : "";
}

const Sources::File& Sources::file_named(const std::string& file) {
  if (const auto known = files_.find(file); known != files_.end()) return known->second;
  if (bytes_ > most_kept_bytes) {
    files_.clear();
    bytes_ = 0;
  }
  File& added = files_[file];
  added.text = read_(file);
  added.lines = split(added.text, '\n');
  bytes_ += added.text.size();
  return added;
}

std::string Sources::line(const std::string& file, std::int64_t number) {
  const std::vector<std::string_view>& lines = file_named(file).lines;
  if (number < 1 || number > std::ssize(lines)) return "";
  return valid_utf8(mask_secrets(trim(lines[static_cast<std::size_t>(number - 1)])).substr(0, longest_line));
}

std::vector<std::string> Sources::lines_leading_to(const std::string& file, std::int64_t number, std::int64_t most) {
  std::vector<std::string> found{line(file, number)};
  const auto indent_of = [&](std::int64_t one) {
    return file_named(file).lines[static_cast<std::size_t>(one - 1)].find_first_not_of(" \t");
  };
  for (std::int64_t above = number - 1; !found.front().empty() && above >= 1 && number - above <= most; --above) {
    const std::string code = line(file, above);
    if (code.empty()) continue;
    const bool is_a_branch = code.starts_with("if ") || code.starts_with("elif ") || code.starts_with("else:");
    if (is_a_branch || indent_of(above) != indent_of(number)) break;
    found.push_back(code);
  }
  return found;
}

std::vector<std::int64_t> Sources::loops_around(const std::string& file, std::int64_t number) {
  const std::vector<std::string_view>& lines = file_named(file).lines;
  std::vector<std::int64_t> loops;
  std::size_t indent = std::string_view::npos;
  for (std::int64_t above = number; above >= 1 && number <= std::ssize(lines) && indent > 0; --above) {
    const std::string_view text = lines[static_cast<std::size_t>(above - 1)];
    const std::string_view code = trim(text);
    // A closing bracket ends a long header, whose start lies further up.
    if (code.empty() || contains("#)]", code.substr(0, 1)) || text.find_first_not_of(" \t") >= indent) continue;
    if (opens_a_loop(code) || (above == number && has_a_comprehension(code))) loops.push_back(above);
    if (code.starts_with("def ") || code.starts_with("async def ")) break;
    indent = text.find_first_not_of(" \t");
  }
  std::ranges::reverse(loops);
  return loops;
}

}  // namespace gpufacts::python
