#include "views/fields.hpp"

#include <utility>
#include "model/fields.hpp"

#include "base/format.hpp"

namespace gpufacts {

Page fields_view(int columns) {
  constexpr int type_column = 32;
  constexpr int help_column = 52;
  Page page;
  std::string_view group;
  for (const Field& field : field_table) {
    if (std::exchange(group, field.group) != field.group) append_paragraph(page, {Line(group, Tone::title)});
    Line lead = Line("  ").add(field.name, Tone::accent).add(" ").pad_to(type_column).add(" ");
    lead.add(formatted("{} {}", name_of(field.type()), symbol_of(field.unit)), Tone::faint)
        .add(" ")
        .pad_to(help_column);
    const std::string help =
        formatted("{}{}", field.help, field.alias.empty() ? "" : formatted(" (also {})", field.alias));
    if (columns - lead.width() < 25)
      page.push_back(std::exchange(lead, Line().pad_to(std::min(help_column, columns / 2))));
    append(page, wrapped(lead, help, columns));
  }
  return page;
}

}  // namespace gpufacts
