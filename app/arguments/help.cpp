#include "arguments/help.hpp"

#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

Page help_entry(std::string_view term, std::string_view meaning, int indent, int columns) {
  Line lead = Line("  ").add(term, Tone::accent);
  Page page;
  if (lead.width() + 2 > indent) page.push_back(std::exchange(lead, {}));
  append(page, wrapped(lead.pad_to(indent), meaning, columns));
  return page;
}

Page commands_by_job(const std::vector<Command>& commands, int columns) {
  constexpr int indent = 12;
  Page page;
  std::string_view job;
  for (const Command& command : commands) {
    if (std::exchange(job, command.job) != command.job) append_paragraph(page, {Line(job, Tone::title)});
    append(page, help_entry(command.name.empty() ? "(none)" : command.name, command.summary, indent, columns));
    append(page, wrapped(Line().pad_to(indent).add("$ ", Tone::faint), command.examples.front(), columns, Tone::faint));
  }
  return page;
}

}  // namespace

std::string usage_of(const Command& command) {
  const std::string_view name = command.name.empty() ? "[COMMAND]" : command.name;
  return std::string(trim(formatted("gpufacts {} [OPTIONS] {}", name, command.operands)));
}

std::string spelling_of(const Option& option) {
  return std::string(trim(
      formatted("{}{}{} {}", option.short_name, option.short_name.empty() ? "" : ", ", option.name, option.value)));
}

Page help_page(const Command& command, const std::vector<Command>& commands, int columns) {
  Page page = wrapped({}, command.name.empty() ? tagline : command.summary, columns);
  append_paragraph(page, {Line("Usage: ", Tone::title).add(usage_of(command))});
  if (command.name.empty()) append_paragraph(page, commands_by_job(commands, columns));
  append_paragraph(page, {Line(command.examples.size() > 1 ? "Examples" : "Example", Tone::title)});
  for (const std::string_view example : command.examples) append(page, wrapped(Line("  "), example, columns));
  append_paragraph(page, {Line("Options", Tone::title)});
  for (const Option& option : command.options) append(page, help_entry(spelling_of(option), option.help, 26, columns));
  if (command.name.empty())
    append_paragraph(page, {"`gpufacts COMMAND --help` shows a command's options and examples."});
  return page;
}

}  // namespace gpufacts
