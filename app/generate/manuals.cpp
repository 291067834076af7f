#include <gpufacts/machine.hpp>

#include "arguments/help.hpp"
#include "base/format.hpp"
#include "generate/generate.hpp"
#include "model/fields.hpp"
#include "terminal/style.hpp"

namespace gpufacts {
namespace {

std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') || text.starts_with('\'') ? "\\&" : "";
  for (const char letter : in_ascii(text))
    escaped += letter == '-' ? "\\-" : letter == '\\' ? "\\e" : letter == '`' ? "\\(ga" : std::string(1, letter);
  return escaped;
}

std::string roff_entry(std::string_view term, std::string_view meaning) {
  return formatted(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(meaning));
}

using Entries = std::initializer_list<std::pair<std::string_view, std::string_view>>;

std::string roff_section(std::string_view title, Entries entries) {
  std::string text = formatted(".SH {}\n", title);
  for (const auto& [term, meaning] : entries) text += roff_entry(term, meaning);
  return text;
}

std::string marks_of(const Field& field) {
  std::string marks;
  for (const auto& [trait, letter] :
       {std::pair{from_cuda, 'C'}, {identifier, 'I'}, {live, 'L'}, {moving, 'M'}, {personal, 'P'}}) {
    if (field.is(trait)) marks += letter;
  }
  return marks;
}

}  // namespace

std::string manual_page(const std::vector<Command>& commands) {
  std::string page = formatted(".TH GPUFACTS 1 \"\" \"gpufacts {}\"\n.SH NAME\ngpufacts \\- {}\n.SH SYNOPSIS\n.nf\n",
                               version(), roff(tagline));
  for (const Command& command : commands) page += roff(usage_of(command)) + "\n";
  page +=
      ".fi\n.SH DESCRIPTION\ngpufacts needs only the NVIDIA driver. It changes no setting, and contacts only hosts "
      "that you name.\n"
      "A value that is missing shows its reason.\nOptions may stand before or after the command.\n.SH COMMANDS\n";
  for (const Command& command : commands) {
    page += formatted(".SS \"gpufacts {}\"\n{}.\n", command.name, roff(command.summary));
    page += ".PP\n.RS\n.nf\n";
    for (const std::string_view example : command.examples) page += roff(example) + "\n";
    page += ".fi\n.RE\n";
    for (const Option& option : command.options) {
      const bool was_told =
          !command.name.empty() && (option.name == option::help.name || option.name == option::version.name);
      if (!was_told) page += roff_entry(spelling_of(option), option.help);
    }
  }
  page += roff_section("EXIT STATUS",
                       {{"0", "Done"},
                        {"1", "check, bench or diff found a fault or a difference, or pick found too few GPUs"},
                        {"2", "A bad argument or file"},
                        {"6", "No such GPU"},
                        {"9", "The driver is not loaded"},
                        {"12", "The driver's library is missing"},
                        {"15", "A GPU is lost or hung"},
                        {"18", "The driver and its library differ"},
                        {"255", "Anything else. run, profile and pick exit as their command did"}});
  page += roff_section("ENVIRONMENT",
                       {{"NO_COLOR", "Turns colour off"},
                        {"COLUMNS", "The width to lay text out for"},
                        {"LINES", "The height in which the GPUs of several hosts must fit to get a row each"},
                        {"NODE_NAME", "What serve calls the machine: the Kubernetes node of its pod"},
                        {"GPUFACTS_CLAIMS", "Set by pick for its command, and read by a pick inside it"},
                        {"GPUFACTS_SYSROOT", "Another root for /sys, /proc, /dev and /var/log"}});
  page += ".SH FIELDS\n";
  for (const Field& field : field_table) {
    if (field.scope == Scope::gpu || field.scope == Scope::system) page += roff_entry(field.name, field.help);
  }
  return page + ".SH SEE ALSO\n.BR nvidia\\-smi (1)\n";
}

std::string field_reference() {
  std::string text = R"(# Fields

Made by `gpufacts generate fields`; change the table in `src/model/fields/`, not this page.

These names work in JSON and in the libraries; those of the system and of GPUs in `--query-gpu` too. Units are those of
JSON; percent runs from 0 to 100.

| Mark | Meaning |
|---|---|
| C | Reading it starts CUDA. Core counts and peaks that follow from such fields do too. |
| I | An identifier, which `diff` ignores |
| L | A rate over a fifth of a second, read only when asked for by name |
| M | It changes all the time, so `diff` ignores it |
| P | Personal: `--redact` replaces it |
)";
  std::string_view group;
  for (const Field& field : field_table) {
    if (group != field.group)
      text += formatted("\n## {}\n\n| Field | Type | Marks | Meaning |\n|---|---|---|---|\n", field.group);
    group = field.group;
    const std::string_view unit = symbol_of(field.unit);
    text +=
        formatted("| `{}` | {}{}{} | {} | {}{} |\n", field.name, name_of(field.type()), unit.empty() ? "" : ", ", unit,
                  marks_of(field), field.help, field.alias.empty() ? "" : formatted(" (also `{}`)", field.alias));
  }
  return text;
}

}  // namespace gpufacts
