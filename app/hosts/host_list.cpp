#include "hosts/host_list.hpp"

#include <algorithm>
#include <gpufacts/error.hpp>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/host.hpp"

namespace gpufacts::hosts {
namespace {

constexpr std::size_t most_hosts = 1024;

/// Commas and line ends divide them, except inside brackets.
std::vector<std::string> items_in(std::string_view list) {
  std::vector<std::string> items(1);
  bool is_in_brackets = false;
  for (const char letter : list) {
    is_in_brackets = letter == '[' || (is_in_brackets && letter != ']');
    if ((letter == ',' || letter == '\n') && !is_in_brackets) {
      items.emplace_back();
    } else {
      items.back() += letter;
    }
  }
  for (std::string& item : items) item = std::string(trim(item));
  std::erase(items, "");
  return items;
}

// ssh hands the name to ProxyCommand and Match exec through a shell.
void refuse_unless_plain(const std::string& name) {
  const auto is_plain = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
           contains("._-@:/%+", {&letter, 1});
  };
  if (!std::ranges::all_of(name, is_plain) || name.starts_with('-') || contains(name, "@-") || contains(name, "/-"))
    throw Error(ErrorCode::bad_input,
                formatted("\"{}\" is not a host name; --hosts takes a list such as a,user@b,node[01-08]", name));
}

void add_expanded(const std::string& item, std::vector<std::string>& names) {
  const std::size_t opening = item.find('[');
  const std::size_t closing = item.find(']', opening);
  if (closing == std::string::npos) {
    refuse_unless_plain(item);
    if (names.size() == most_hosts)
      throw Error(ErrorCode::bad_input, formatted("--hosts takes at most {} hosts", most_hosts));
    return names.push_back(item);
  }
  for (const std::string_view range : split(std::string_view(item).substr(opening + 1, closing - opening - 1), ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const std::optional<std::int64_t> first = parse_integer(ends.front());
    const std::optional<std::int64_t> last = parse_integer(ends.back());
    if (ends.size() > 2 || !first || !last || *last < *first)
      throw Error(ErrorCode::bad_input, formatted("\"{}\" in \"{}\" is not a range such as 01-08", range, item));
    for (std::int64_t step = 0; step <= *last - *first; ++step) {
      add_expanded(formatted("{}{:0{}}{}", item.substr(0, opening), *first + step, ends.front().size(),
                             item.substr(closing + 1)),
                   names);
    }
  }
}

}  // namespace

std::vector<std::string> names_in(std::string_view list) {
  require_linux("--hosts");
  std::vector<std::string> all;
  for (const std::string& item : items_in(list)) add_expanded(item, all);
  if (all.empty()) throw Error(ErrorCode::bad_input, "--hosts names no host");
  std::vector<std::string> names;
  for (const std::string& name : all) {
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  return names;
}

}  // namespace gpufacts::hosts
