#include "formats/xid_storm.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "formats/line_prefix.hpp"

namespace gpufacts {
namespace {

bool fits_the_mask(std::string_view prefix, std::string_view masked) {
  const auto fits = [](char byte, char mask) { return byte == mask || (mask == 0 && is_digit(byte)); };
  return std::ranges::equal(prefix, masked, fits);
}

}  // namespace

void XidStorm::read_prefix(std::string_view prefix) {
  if (prefix == std::exchange(last_prefix_, prefix)) return;
  is_last_too_old_ = is_too_old_(prefix);
  if (fits_the_mask(prefix, masked_prefix_)) return;
  masked_prefix_ = prefix;
  std::string_view rest = prefix;
  for (std::string_view before, word = take_word(rest); !word.empty(); before = std::exchange(word, take_word(rest))) {
    if (!is_part_of_a_time(word, before)) continue;
    const auto start = masked_prefix_.begin() + (word.data() - prefix.data());
    std::replace_if(start, start + std::ssize(word), is_digit, '\0');
  }
}

bool XidStorm::add(std::string_view line) {
  constexpr std::string_view pid_label = ", pid=";
  constexpr std::size_t longest_head = std::string_view("NVRM: Xid (PCI:00000000:3b:00.0): 154,").size();
  const std::size_t start = line.find("NVRM: Xid (");
  // Xid 154 tells of a reset that is needed or done, so its place among the others matters.
  if (start == nowhere || contains(line.substr(start, longest_head), "): 154,")) return false;
  const std::string_view prefix = line.substr(0, start);
  read_prefix(prefix);

  // The first digit tells whether it names a process at all.
  const std::string_view message = line.substr(start);
  const std::size_t label = message.find(pid_label);
  const std::size_t after_first_digit = std::min(label + pid_label.size() + 1, message.size());
  const std::size_t kept = label == nowhere ? message.size() : after_first_digit;
  std::size_t end_of_pid = kept;
  while (end_of_pid < message.size() && is_digit(message[end_of_pid])) ++end_of_pid;
  key_.assign(masked_prefix_).append(message.substr(0, kept)).append(message.substr(end_of_pid));
  key_ += is_last_too_old_ ? '<' : '>';

  if (last_kind_ == nullptr || last_kind_->first != key_) last_kind_ = &*kinds_.try_emplace(key_).first;
  Kind& kind = last_kind_->second;
  if (kind.count++ == 0 || prefix >= kind.with_highest_digits.substr(0, start)) kind.with_highest_digits = line;
  kind.last = line;
  return true;
}

void XidStorm::finish(const std::function<void(std::string_view, std::size_t)>& take) {
  if (kinds_.empty()) return;
  std::vector<std::pair<std::string_view, std::size_t>> lines;
  for (const auto& [key, kind] : kinds_) {
    const bool is_one_line = kind.last.data() == kind.with_highest_digits.data();
    if (!is_one_line) lines.emplace_back(kind.with_highest_digits, 1);
    lines.emplace_back(kind.last, is_one_line ? kind.count : kind.count - 1);
  }
  *this = XidStorm(std::move(is_too_old_));
  std::ranges::sort(lines, {}, [](const auto& entry) { return entry.first.data(); });
  for (const auto& [line, count] : lines) take(line, count);
}

}  // namespace gpufacts
