#include "formats/saved_document.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/smi_query.hpp"
#include "formats/smi_table.hpp"
#include "formats/smi_text.hpp"

namespace gpufacts {
namespace {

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

}  // namespace

std::size_t start_of_json(std::string_view text) {
  for (std::size_t brace = text.find('{'); brace != nowhere; brace = text.find('{', brace + 1)) {
    const std::size_t before = brace == 0 ? nowhere : text.find_last_not_of(" \t", brace - 1);
    if (before != nowhere && text[before] != '\n') continue;
    const std::size_t after = text.find_first_not_of(" \t\r\n", brace + 1);
    if (after == nowhere || text[after] == '"' || text[after] == '}') return brace;
  }
  return nowhere;
}

bool counts_gpus(std::string_view line) {
  const std::size_t label = line.find(smi::gpu_count_label);
  return label != nowhere && trim(line.substr(label + smi::gpu_count_label.size())).starts_with(':');
}

std::vector<SavedDocument> documents_in(std::string_view text, SavedKind kind, std::string_view marker) {
  switch (kind) {
    case SavedKind::json: return json_documents(text, marker);
    case SavedKind::xml: return xml_documents(text);
    case SavedKind::smi_text: return text_documents(text);
    case SavedKind::smi_table: return smi::tables_in(text);
    case SavedKind::smi_query: return smi::query_answers_in(text);
    default: return {};
  }
}

}  // namespace gpufacts
