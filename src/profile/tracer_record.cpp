#include "profile/tracer_record.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpufacts::profile {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

}  // namespace

TracerRecord::TracerRecord(std::string_view line) : kind_(take_until(line, ' ')) {
  while (!line.empty() && count_ < entries_.size()) {
    const std::string_view key = take_until(line, '=');
    entries_.at(count_++) = {.key = key, .value = take_until(line, key == "text" ? '\n' : ' ')};
  }
}

std::string_view TracerRecord::text(std::string_view key) const {
  const auto* found = std::ranges::find(entries_.begin(), entries_.begin() + count_, key, &Entry::key);
  return found != entries_.begin() + count_ ? found->value : "";
}

std::optional<std::int64_t> TracerRecord::find(std::string_view key) const { return parse_integer(text(key)); }

std::uint32_t TracerRecord::id(std::string_view key, std::uint32_t limit) const {
  const std::int64_t value = number(key);
  return value > 0 && value < limit ? static_cast<std::uint32_t>(value) : 0;
}

std::vector<std::int64_t> TracerRecord::numbers(std::string_view key) const {
  std::vector<std::int64_t> all;
  for (std::string_view list = text(key); !list.empty();) {
    all.push_back(parse_integer(take_until(list, ',')).value_or(0));
  }
  return all;
}

}  // namespace gpufacts::profile
