#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpufacts {

/// Markup. Text gets in only through escaping, so outside text stays text.
class Html {
 public:
  Html() = default;
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}

  /// The opening is ours, never outside text: "p", or "p class=faint".
  static Html element(std::string_view opening, const Html& content = {});
  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  friend Html operator+(Html first, const Html& second) { return first += second; }

  [[nodiscard]] bool is_empty() const { return markup_.empty(); }

  /// A whole page that loads nothing, and runs nothing but this script of ours.
  [[nodiscard]] std::string page(std::string_view title, std::string_view script = {}) const;

 private:
  std::string markup_;
};

/// A line of its own, or nothing for no text.
Html faint(std::string_view text);
/// Without headings, each row's first cell is its heading.
Html html_table(const std::vector<std::string>& headings, const std::vector<std::vector<Html>>& rows);

}  // namespace gpufacts
