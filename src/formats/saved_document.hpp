#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpufacts {

enum class SavedKind { json, xml, smi_text, bug_report };

struct SavedDocument {
  std::string_view text;
  /// False where it visibly ends too soon.
  bool is_whole = true;
  /// For nvidia-smi's messages: what came since the document before, and what follows up to the next one's `before`.
  std::string_view before{};
  std::string_view from_here_on{};
};

/// A file's text, as it was before it was encoded or given prefixes.
class SavedText {
 public:
  /// Throws a bad_input Error that says what to save instead.
  explicit SavedText(std::string bytes);

  [[nodiscard]] SavedKind kind() const { return kind_; }
  [[nodiscard]] std::string_view text() const { return text_; }
  /// Found among shell prompts, Markdown fences and other output. There is at least one, and a loop writes several.
  [[nodiscard]] std::vector<SavedDocument> documents() const;

 private:
  std::string text_;
  SavedKind kind_ = SavedKind::json;
  std::string_view marker_;
};

}  // namespace gpufacts
