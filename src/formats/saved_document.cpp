#include "formats/saved_document.hpp"

#include <algorithm>
#include <gpufacts/error.hpp>
#include <string>

#include "base/text.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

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

std::size_t length_of_json(std::string_view text) {
  std::size_t depth = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') is_quoted = !is_quoted;
    if (is_quoted && text[i] == '\\') ++i;
    if (is_quoted) continue;
    if (text[i] == '{') ++depth;
    if (text[i] == '}' && --depth == 0) return i + 1;
  }
  return text.size();
}

std::size_t start_of_xml(std::string_view text) {
  return std::min({text.find("<?xml"), text.find("<!DOCTYPE nvidia_smi_log"), text.find("<nvidia_smi_log")});
}

std::size_t length_of_xml(std::string_view text) {
  constexpr std::string_view closing = "</nvidia_smi_log>";
  const std::size_t end = text.find(closing);
  return end == nowhere ? text.size() : end + closing.size();
}

std::string what_it_is_instead(std::string_view text) {
  if (trim(text).empty()) return "it is empty";
  if (contains(text, "NVIDIA-SMI has failed") || contains(text, "Failed to initialize NVML")) {
    return "it is nvidia-smi's message that the driver does not work. `gpufacts snapshot` on that machine records why";
  }
  if (contains(text, "Each figure covers the whole board")) {
    return "it is the text of `gpufacts run` or `profile`. Save those with --json to compare them";
  }
  if (contains(text, "NVIDIA-SMI") || contains(text, "NVSMI LOG")) {
    return "it is nvidia-smi's plain text. Save the output of `nvidia-smi -q -x` instead";
  }
  return "it is not a gpufacts snapshot or nvidia-smi's XML. `gpufacts snapshot` and `nvidia-smi -q -x` write those";
}

}  // namespace

SavedDocument find_document(std::string_view text) {
  const std::size_t json = trim(text).starts_with("{\"") ? text.find('{') : start_of_json(text);
  const std::size_t xml = start_of_xml(text.substr(0, json));
  if (json == nowhere && xml == nowhere) throw Error(ErrorCode::bad_input, what_it_is_instead(text));
  text.remove_prefix(std::min(json, xml));
  const bool is_xml = xml != nowhere;
  const std::size_t length = is_xml ? length_of_xml(text) : length_of_json(text);
  if ((is_xml ? start_of_xml(text.substr(length)) : start_of_json(text.substr(length))) != nowhere) {
    throw Error(ErrorCode::bad_input, "it holds more than one document; save each in a file of its own");
  }
  return {is_xml ? SavedDocument::xml : SavedDocument::json, text.substr(0, length)};
}

}  // namespace gpufacts
