#include "formats/saved_document.hpp"

#include <algorithm>
#include <gpufacts/error.hpp>

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/bug_report_file.hpp"
#include "formats/line_prefix.hpp"
#include "formats/saved_text.hpp"
#include "formats/smi_failures.hpp"
#include "formats/smi_text.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view xml_opening = "<nvidia_smi_log";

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

// A brace that opens a line and is followed by a key; a prompt may hold other braces.
std::size_t start_of_json(std::string_view text) {
  for (std::size_t brace = text.find('{'); brace != nowhere; brace = text.find('{', brace + 1)) {
    const std::size_t before = brace == 0 ? nowhere : text.find_last_not_of(" \t", brace - 1);
    if (before != nowhere && text[before] != '\n') continue;
    const std::size_t after = text.find_first_not_of(" \t\r\n", brace + 1);
    if (after == nowhere || text[after] == '"' || text[after] == '}') return brace;
  }
  return nowhere;
}

bool opens_a_document(std::string_view line) {
  constexpr std::size_t enough = 64;
  std::string_view start = trim(line.substr(0, enough));
  return start.starts_with('{') && trim(start.substr(1)).starts_with("\"format\"");
}

constexpr auto shapes_json = [] {
  std::array<bool, 256> is_mark{};
  for (const char mark : {'\n', '"', '\\', '{', '}'}) is_mark.at(static_cast<std::size_t>(mark)) = true;
  return is_mark;
}();

// A loop that was killed and started again leaves half a document before its next one.
SavedDocument json_at_start(std::string_view text) {
  std::size_t depth = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    // Most of a long file is of no interest here.
    while (i + 1 < text.size() && !shapes_json[static_cast<unsigned char>(text[i])]) ++i;
    if (text[i] == '\n' && opens_a_document(text.substr(i))) return {text.substr(0, i), false};
    if (text[i] == '"') is_quoted = !is_quoted;
    if (is_quoted && text[i] == '\\') ++i;
    if (is_quoted) continue;
    if (text[i] == '{') ++depth;
    if (text[i] == '}' && --depth == 0) return {text.substr(0, i + 1)};
  }
  return {text, false};
}

std::vector<SavedDocument> json_documents(std::string_view text, std::string_view marker) {
  std::vector<SavedDocument> documents;
  for (std::size_t start = start_of_json(text); start != nowhere; start = start_of_json(text)) {
    const SavedDocument document = json_at_start(text.substr(start));
    if (contains(document.text, marker)) documents.push_back(document);
    text.remove_prefix(start + document.text.size());
  }
  return documents;
}

std::vector<SavedDocument> xml_documents(std::string_view text) {
  constexpr std::string_view closing = "</nvidia_smi_log>";
  std::vector<SavedDocument> documents;
  // From its declaration, so that the line in an error is the file's.
  std::size_t start = std::min(text.substr(0, text.find(xml_opening)).rfind("<?xml"), text.find(xml_opening));
  std::size_t end_before = 0;
  while (start != nowhere) {
    const std::size_t opening = text.find(xml_opening, start);
    const std::size_t next = opening == nowhere ? nowhere : text.find(xml_opening, opening + 1);
    const std::string_view part = text.substr(start, next - start);
    const std::size_t end = part.find(closing);
    const std::string_view document = end == nowhere ? part : part.substr(0, end + closing.size());
    documents.push_back(
        {document, end != nowhere, text.substr(end_before, start - end_before), next == nowhere ? part : document});
    end_before = start + document.size();
    start = next;
  }
  return documents;
}

bool counts_gpus(std::string_view line) {
  const std::size_t label = line.find(smi::gpu_count_label);
  return label != nowhere && trim(line.substr(label + smi::gpu_count_label.size())).starts_with(':');
}

// An answer's head, with its time and any failures, is all that follows the last indented line of the one before.
std::vector<SavedDocument> text_documents(std::string_view text) {
  std::vector<SavedDocument> documents;
  std::optional<std::size_t> margin;
  const char* head = text.data();
  const char* end_of_text = text.data() + text.size();
  for (const std::string_view line : split(text, '\n')) {
    const bool is_the_count = counts_gpus(line);
    if (is_the_count) {
      if (!documents.empty()) {
        documents.back().text = {documents.back().text.data(), head};
        documents.back().from_here_on = {documents.back().from_here_on.data(), head};
      }
      documents.push_back({{head, end_of_text}, true, {head, line.data()}, {line.data(), end_of_text}});
      margin = smi::indent_of(line);
    }
    if (is_the_count || (margin && smi::indent_of(line) > *margin && !trim(line).empty()))
      head = line.data() + line.size();
  }
  if (documents.empty()) return documents;
  const std::string_view answer_before = documents.size() > 1 ? documents[documents.size() - 2].text : "";
  documents.back().is_whole = !smi::is_cut_off(documents.back().text, answer_before);
  return documents;
}

std::string what_it_is_instead(std::string_view text) {
  constexpr auto archives = std::to_array<std::pair<std::string_view, std::string_view>>({{"PK\x03\x04", "zip"},
                                                                                          {"\xFD"
                                                                                           "7zXZ",
                                                                                           "xz"},
                                                                                          {"\x28\xB5\x2F\xFD", "zstd"},
                                                                                          {"BZh", "bzip2"}});
  if (trim(text).empty()) return "it is empty";
  if (text.starts_with(gzip_signature)) return "it is compressed with gzip; unpack it first";
  for (const auto& [signature, name] : archives) {
    if (text.starts_with(signature)) return formatted("it is compressed with {}; unpack it first", name);
  }
  if (smi::driver_problem_in(text))
    return "it is nvidia-smi's message that the driver does not work. `gpufacts snapshot` on that machine records why";
  if (!smi::unreachable_gpus_in(text).empty())
    return "it is nvidia-smi's message that a GPU cannot be opened. `gpufacts snapshot` on that machine records all "
           "GPUs";
  if (contains(text, "Each figure covers the whole board"))
    return "it is the text of `gpufacts run` or `profile`. Save those with --json to show or compare them";
  if (contains(text, "NVIDIA-SMI")) return "it is nvidia-smi's table. Save the output of `nvidia-smi -q` instead";
  if (contains(text, "NVSMI LOG") || contains(text, "Product Name"))
    return "it is only a part of `nvidia-smi -q`, without the line \"Attached GPUs\". Save all of its output";
  return "it is not a gpufacts snapshot, the output of `nvidia-smi -q` or an NVIDIA bug report";
}

// A prompt may quote the label, and its words would then be taken for a line's prefix.
std::string without_mentions_of_the_count(std::string_view text) {
  std::string kept;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    if (counts_gpus(line) || !contains(line, smi::gpu_count_label)) kept += line;
    rest.remove_prefix(line.size());
  }
  if (!contains(kept, smi::gpu_count_label)) throw Error(ErrorCode::bad_input, what_it_is_instead(text));
  return kept;
}

}  // namespace

SavedText::SavedText(std::string bytes) : text_(decode_saved_text(std::move(bytes))) {
  constexpr std::size_t place_of_tar_signature = 257;
  if (text_.size() > place_of_tar_signature && text_.compare(place_of_tar_signature, 5, "ustar") == 0)
    throw Error(ErrorCode::bad_input, "it is a tar archive; unpack it first");
  std::size_t first = nowhere;
  // Most files tell at once, and need not be searched to their end for the other markers.
  constexpr std::size_t usual_reach = 1024;
  for (const std::size_t reach : {usual_reach, nowhere}) {
    for (const auto& [marker, kind] : markers) {
      const std::size_t place = std::string_view(text_).substr(0, std::min(first, reach)).find(marker);
      if (place != nowhere) std::tie(first, marker_, kind_) = std::tie(place, marker, kind);
    }
    if (first != nowhere) break;
  }
  // A report has nvidia-smi's text inside, and more.
  if (const auto marker = kind_ == SavedKind::smi_text ? bug_report_marker_in(text_) : std::nullopt)
    std::tie(marker_, kind_) = std::pair(*marker, SavedKind::bug_report);
  if (first != nowhere) {
    // Inside a value these characters are content, so it is the start of a line that shows what the file went through.
    const std::size_t line = text_.rfind('\n', first) + 1;
    const std::string start_of_line = text_.substr(line, first - line);
    if (contains(start_of_line, "\x1B")) text_ = without_escapes(text_);
    if (kind_ != SavedKind::json || contains(start_of_line, no_break_space)) text_ = with_plain_spaces(text_);
    if (kind_ == SavedKind::smi_text) text_ = without_mentions_of_the_count(text_);
    text_ = without_line_prefixes(std::move(text_), marker_);
    return;
  }
  // The readers of JSON and XML can tell more of what is wrong with it.
  const std::size_t json = start_of_json(text_);
  const bool is_xml = contains(std::string_view(text_).substr(0, json), "<?xml");
  if (!is_xml && json == nowhere) throw Error(ErrorCode::bad_input, what_it_is_instead(text_));
  kind_ = is_xml ? SavedKind::xml : SavedKind::json;
}

std::vector<SavedDocument> SavedText::documents() const {
  std::vector<SavedDocument> found;
  if (kind_ == SavedKind::json) found = json_documents(text_, marker_);
  if (kind_ == SavedKind::xml) found = xml_documents(text_);
  if (kind_ == SavedKind::smi_text) found = text_documents(text_);
  if (found.empty()) found.push_back({.text = text_, .from_here_on = text_});
  return found;
}

}  // namespace gpufacts
