#include "formats/saved_input.hpp"

#include <algorithm>
#include <gpufacts/error.hpp>

#include "base/text.hpp"
#include "formats/bug_report_file.hpp"
#include "formats/kernel_log_file.hpp"
#include "formats/other_files.hpp"
#include "formats/saved_limits.hpp"
#include "formats/saved_text.hpp"
#include "formats/smi_failures.hpp"
#include "formats/smi_query.hpp"
#include "formats/smi_table.hpp"
#include "formats/smi_text.hpp"

namespace gpufacts {
namespace {

/// A table or some lines of a kernel log often come before a document that tells more, but not by this much.
constexpr std::size_t reach_of_a_marker = std::size_t{8} << 20U;
/// In a longer kernel log, one of nvidia-smi's messages is what some service once logged.
constexpr std::size_t longest_paste = 65536;

/// The one that comes first in a file tells its kind.
constexpr auto markers = std::to_array<std::pair<std::string_view, SavedKind>>({
    {"\"gpufacts.snapshot\"", SavedKind::json},
    {"\"gpufacts.run\"", SavedKind::json},
    {"\"gpufacts.profile\"", SavedKind::json},
    {xml_opening, SavedKind::xml},
    {smi::gpu_count_label, SavedKind::smi_text},
    {bug_report_opening, SavedKind::bug_report},
    {kernel_logs_heading, SavedKind::bug_report},
});

// A prompt may quote the label, and its words would then be taken for a line's prefix.
std::string without_mentions_of_the_count(std::string_view text) {
  std::string kept;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    if (counts_gpus(line) || !contains(line, smi::gpu_count_label)) kept += line;
    rest.remove_prefix(line.size());
  }
  return kept;
}

void refuse_an_archive(std::string_view text) {
  constexpr std::size_t place_of_tar_signature = 257;
  if (text.size() > place_of_tar_signature && text.compare(place_of_tar_signature, 5, "ustar") == 0)
    throw Error(ErrorCode::bad_input, "it is a tar archive; unpack it first");
}

// The readers of JSON and XML can tell more of what is wrong with it.
SavedKind kind_without_a_marker(std::string_view text) {
  const std::size_t json = start_of_json(text);
  const bool is_xml = contains(text.substr(0, json), "<?xml");
  if (!is_xml && json == nowhere) throw Error(ErrorCode::bad_input, what_it_is_instead(text));
  return is_xml ? SavedKind::xml : SavedKind::json;
}

}  // namespace

SavedInput::SavedInput(TextStream stream, Expected expected) : stream_(std::move(stream)) {
  std::string text = stream_.next_part();
  refuse_an_archive(text);
  bool is_known = find_marker(text, expected);
  if (!is_known && expected == Expected::a_kernel_log) {
    kind_ = SavedKind::kernel_log;
    is_known = true;
  }
  for (const std::size_t reach : {reach_of_a_marker, largest_document}) {
    while (!is_known && !stream_.has_ended() && text.size() <= reach) {
      const std::size_t searched = text.size();
      text += stream_.next_part();
      is_known = find_marker(std::string_view(text).substr(searched), expected);
    }
    if (!is_known && !stream_.has_ended() && is_a_dated_log(text)) {
      is_known = search_a_long_log(text);
    } else {
      is_known = is_known || recognise_a_paste(without_decoration(text));
    }
    if (stream_.has_ended()) break;
  }
  if (!is_known) {
    refuse_past_the_largest_document(text.size());
    kind_ = kind_without_a_marker(text);
    may_have_escapes_ = may_have_no_break_spaces_ = false;
  }
  first_part_ = std::move(text);
}

std::optional<SavedInput> SavedInput::of_kind(SavedKind kind, std::string_view text) {
  if (kind == SavedKind::smi_table)
    return smi::has_a_table(text) ? std::optional(SavedInput(kind, "", text)) : std::nullopt;
  const std::optional<std::string_view> header = smi::query_header_in(text);
  return header ? std::optional(SavedInput(kind, *header, text)) : std::nullopt;
}

// Drops what tells nothing. An error message counts only if nothing follows that tells more.
bool SavedInput::search_a_long_log(std::string& text) {
  /// Enough for the head of a document that a part's end has split.
  constexpr std::size_t overlap = 65536;
  std::string with_a_message;
  for (;;) {
    if (recognise_a_paste(without_decoration(text))) {
      if (kind_ != SavedKind::smi_message) return true;
      with_a_message = text;
    }
    if (stream_.has_ended()) break;
    text = text.substr(text.find('\n', text.size() - std::min(text.size(), overlap)) + 1) + stream_.next_part();
    if (find_marker(text, Expected::anything)) return true;
  }
  if (with_a_message.empty()) return false;
  text = std::move(with_a_message);
  kind_ = SavedKind::smi_message;
  return true;
}

bool SavedInput::find_marker(std::string_view text, Expected expected) {
  std::size_t first = nowhere;
  // Most files tell at once, and need not be searched to their end for the other markers.
  constexpr std::size_t usual_reach = 1024;
  for (const std::size_t reach : {usual_reach, nowhere}) {
    for (const auto& [marker, kind] : markers) {
      if (expected == Expected::a_kernel_log && kind != SavedKind::bug_report) continue;
      const std::size_t place = text.substr(0, std::min(first, reach)).find(marker);
      if (place != nowhere) std::tie(first, marker_, kind_) = std::tie(place, marker, kind);
    }
    if (first != nowhere) break;
  }
  if (first == nowhere) return false;
  // A report has nvidia-smi's text inside, and more.
  if (const auto marker = kind_ == SavedKind::smi_text ? bug_report_marker_in(text) : std::nullopt)
    std::tie(marker_, kind_) = std::pair(*marker, SavedKind::bug_report);
  if (kind_ == SavedKind::smi_text && !contains(without_decoration(std::string(text)), marker_)) {
    kind_ = SavedKind::json;
    marker_.clear();
    return false;
  }
  // Inside a value these characters are content, so it is the start of a line that shows what the file went through.
  const std::size_t line = text.rfind('\n', first) + 1;
  const std::string_view start_of_line = text.substr(line, first - line);
  may_have_escapes_ = kind_ == SavedKind::bug_report || contains(start_of_line, "\x1B");
  may_have_no_break_spaces_ = kind_ != SavedKind::json || contains(start_of_line, no_break_space);
  return true;
}

bool SavedInput::recognise_a_paste(std::string_view text) {
  if (smi::has_a_table(text)) {
    kind_ = SavedKind::smi_table;
  } else if (const auto header = smi::query_header_in(text)) {
    kind_ = SavedKind::smi_query;
    marker_ = *header;
  } else if (const bool is_a_log = is_a_kernel_log(text);
             !(is_a_log && text.size() > longest_paste) && smi::has_an_error_message(text)) {
    kind_ = SavedKind::smi_message;
  } else if (is_a_log) {
    kind_ = SavedKind::kernel_log;
  } else {
    return false;
  }
  return true;
}

std::string SavedInput::without_decoration(std::string text) const {
  if (may_have_escapes_ && contains(text, "\x1B")) text = without_escapes(text);
  if (may_have_no_break_spaces_) text = with_plain_spaces(std::move(text));
  if (kind_ == SavedKind::smi_text) return without_mentions_of_the_count(text);
  return text;
}

std::string SavedInput::next_part() {
  const bool is_first = first_part_.has_value();
  std::string text = without_decoration(is_first ? *std::exchange(first_part_, {}) : stream_.next_part());
  if (look_) look_(text);
  if (is_first && !marker_.empty()) prefix_ = LinePrefix::before(marker_, text);
  if (prefix_.is_empty()) return text;
  std::string kept = prefix_.taken_off(text, marker_);
  if (!is_first || std::ranges::count(kept, '\n') > 1) return kept;
  // Words before the first line alone are no prefix.
  prefix_ = LinePrefix();
  return std::string(from_the_marker_on(marker_, text));
}

}  // namespace gpufacts
