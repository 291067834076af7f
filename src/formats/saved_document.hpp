#pragma once

#include <string_view>

namespace gpufacts {

struct SavedDocument {
  enum { json, xml } kind;
  std::string_view text;
};

/// Finds the document among shell prompts and Markdown fences. Throws a bad_input Error that says what to save instead.
SavedDocument find_document(std::string_view text);

}  // namespace gpufacts
