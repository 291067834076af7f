#pragma once

#include <string_view>
#include <vector>

namespace gpufacts {

enum class SavedKind { json, xml, smi_text, bug_report, smi_table, smi_query, smi_message, kernel_log };

inline constexpr std::string_view xml_opening = "<nvidia_smi_log";

struct SavedDocument {
  std::string_view text;
  /// False where it visibly ends too soon.
  bool is_whole = true;
  /// For nvidia-smi's messages: what came since the document before, and what follows up to the next one's `before`.
  /// Before the rows of a query, it is their header.
  std::string_view before{};
  std::string_view from_here_on{};
};

/// Found among shell prompts, Markdown fences and other output. A loop writes several. One of JSON has the marker.
std::vector<SavedDocument> documents_in(std::string_view text, SavedKind kind, std::string_view marker);
/// Of a brace that opens a line and is followed by a key; a prompt may hold other braces.
std::size_t start_of_json(std::string_view text);
/// Whether it is the line of `nvidia-smi -q` that counts them.
bool counts_gpus(std::string_view line);

}  // namespace gpufacts
