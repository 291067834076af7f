#include "formats/wrapped_log.hpp"

#include "base/text.hpp"
#include "formats/line_prefix.hpp"
#include "formats/pasted_lines.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t shortest_wrapped_line = 48;
constexpr std::size_t widest_wrapping = 120;
constexpr std::size_t longest_unwrapped_line = 400;

/// Whether the line ends before the comma of "NVRM: Xid (PCI:0000:3b:00): 79,".
bool ends_in_the_head_of_an_xid(std::string_view line) {
  const std::size_t start = line.find("Xid (");
  return start == nowhere ? line.ends_with(": X") || line.ends_with(": Xi") : !contains(line.substr(start), ",");
}

bool begins_a_line_of_its_own(std::string_view line) {
  constexpr int words_before_a_time = 4;
  if (trim(line).empty() || line.starts_with('[') || line.starts_with('`') || prompt_in(line)) return true;
  for (const std::string_view tag : {"NVRM:", "kernel:", "SXid (", "Linux version ", "Loading of ", "Lockdown: "}) {
    if (contains(line, tag)) return true;
  }
  if (line.starts_with("nvidia")) return true;
  for (int i = 0; i < words_before_a_time; ++i) {
    const std::string_view word = take_word(line);
    if (!word.ends_with(':') && is_part_of_a_time(word, "")) return true;
  }
  return false;
}

}  // namespace

void LogUnwrapper::add(std::string_view line) {
  const bool may_be_wrapped = line.size() <= widest_wrapping;
  if (!waiting_.empty() && !begins_a_line_of_its_own(unquoted(line))) {
    // The head has blanks only in known places, so it can be mended even where a word was split.
    const bool splits_a_word = ends_in_the_head_of_an_xid(waiting_) && !waiting_.ends_with("):");
    waiting_.append(splits_a_word ? "" : " ").append(trim(unquoted(line)));
    if (!may_be_wrapped || waiting_.size() > longest_unwrapped_line || waiting_.ends_with('.')) finish();
    return;
  }
  finish();
  const bool is_the_drivers = may_be_wrapped && (contains(line, "NVRM:") || contains(line, "nvidia-nvswitch"));
  const bool is_whole = trim(line).ends_with('.') || (line.size() < shortest_wrapped_line && contains(line, ","));
  if (!is_the_drivers || is_whole) return take_(line);
  waiting_ = trim(line);
}

void LogUnwrapper::finish() {
  if (!waiting_.empty()) take_(waiting_);
  waiting_.clear();
}

}  // namespace gpufacts
