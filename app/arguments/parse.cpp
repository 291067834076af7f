#include "arguments/parse.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "arguments/smi_flags.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

const Option* option_spelled(const Command& command, std::string_view word) {
  const auto found = std::find_if(command.options.begin(), command.options.end(),
                                  [&](const Option& one) { return word == one.name || word == one.short_name; });
  return found == command.options.end() || word.empty() ? nullptr : &*found;
}

bool takes(const Option* option, std::string_view next_word) {
  if (option == nullptr || option->value.empty()) return false;
  return !option->value_is_optional() || parse_real(next_word).has_value();
}

bool is_flag(std::string_view word) { return word.size() > 1 && word.front() == '-'; }

// So that a forgotten value does not swallow the next option: `-o --redact` must not write an unredacted file.
bool is_an_option(const Command& command, std::string_view word) {
  return word.starts_with("--") || option_spelled(command, word) != nullptr;
}

// The first word that is neither an option of any command nor its value.
std::size_t place_of_command(const std::vector<Command>& commands, const std::vector<std::string>& words) {
  std::size_t place = 0;
  for (; place < words.size() && is_flag(words[place]); ++place) {
    if (words[place] == "--") return words.size();
    const auto takes_next = [&](const Command& one) {
      return takes(option_spelled(one, words[place]), words[place + 1]);
    };
    if (place + 1 < words.size() && std::any_of(commands.begin(), commands.end(), takes_next)) ++place;
  }
  return place;
}

std::string suggestion(std::string_view typed, const std::vector<std::string_view>& known) {
  const std::string_view nearest = nearest_word(typed, known);
  return nearest.empty() ? "" : formatted("; did you mean {}?", nearest);
}

const Command& command_named(const std::vector<Command>& commands, const std::string& name) {
  std::vector<std::string_view> names;
  for (const Command& command : commands) {
    if (command.name == name && !name.empty()) return command;
    names.push_back(command.name);
  }
  const std::string hint = suggestion(name, names);
  refuse_arguments(
      formatted("there is no command \"{}\"{}", name, hint.empty() ? "; `gpufacts --help` lists them" : hint));
}

[[noreturn]] void refuse_option(const Command& command, std::string_view word) {
  const std::string_view flag = split(word, '=')[0];
  if (command.name.empty()) refuse_if_only_smi_has(flag);
  if (flag == option::from.name || flag == option::demo.name) {
    refuse_arguments(
        formatted("`gpufacts {}` cannot work from a recording, so it has no option {}", command.name, flag));
  }
  std::vector<std::string_view> names;
  for (const Option& option : command.options) names.push_back(option.name);
  refuse_arguments(formatted("`{}` has no option {}{}", trim(formatted("gpufacts {}", command.name)), flag,
                             suggestion(flag, names)));
}

// Sets the operands aside, and joins each value to its option's long name: CLI11 knows neither nvidia-smi's "-lms" nor
// values that are optional only where they are numbers.
std::vector<std::string> separate(const Command& command, std::vector<std::string> words,
                                  std::vector<std::string>& operands) {
  std::vector<std::string> flags;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--" || (command.wraps_a_command && !is_flag(*word))) {
      operands.insert(operands.end(), word + (*word == "--" ? 1 : 0), words.end());
      break;
    }
    if (!is_flag(*word)) {
      operands.push_back(*word);
      continue;
    }
    const std::string spelled(split(*word, '=')[0]);
    const Option* option = option_spelled(command, spelled);
    if (option == nullptr) {
      const bool is_attached = takes(option_spelled(command, word->substr(0, 2)), word->substr(2));
      if (command.name.empty()) refuse_if_only_smi_has(spelled);
      if (!is_attached) refuse_option(command, *word);
      flags.push_back(*word);
      continue;
    }
    flags.emplace_back(option->name);
    if (spelled != *word) {
      if (option->value.empty()) refuse_arguments(formatted("{} takes no value", spelled));
      flags.push_back(word->substr(spelled.size() + 1));
    } else if (word + 1 != words.end() && takes(option, word[1]) && !is_an_option(command, word[1])) {
      flags.push_back(*++word);
    } else if (option->value_is_optional()) {
      flags.emplace_back();
    } else if (!option->value.empty()) {
      refuse_arguments(formatted("{} needs {}", option->name, option->value));
    }
  }
  return flags;
}

void read_options(const Command& command, std::vector<std::string> flags, Arguments& arguments) {
  CLI::App parser;
  parser.set_help_flag();
  for (const Option& option : command.options) {
    const std::string names(option.short_name.size() == 2 ? formatted("{},{}", option.short_name, option.name)
                                                          : option.name);
    if (option.value.empty()) {
      parser.add_flag_callback(names, [&] { arguments.values[option.name]; });
      continue;
    }
    const auto store = [&](const std::string& value) {
      const std::vector<std::string> choices = option.choices();
      if (!choices.empty() && std::find(choices.begin(), choices.end(), value) == choices.end()) {
        refuse_arguments(formatted("{} takes one of {}, not \"{}\"", option.name, join(choices, ", "), value));
      }
      if (!arguments.values.emplace(option.name, value).second)
        refuse_arguments(formatted("{} is given twice", option.name));
    };
    parser.add_option_function<std::string>(names, store)->trigger_on_parse();
  }
  std::reverse(flags.begin(), flags.end());
  try {
    parser.parse(flags);
  } catch (const CLI::ParseError& error) {
    refuse_arguments(error.what());
  }
}

}  // namespace

Invocation parse_arguments(const std::vector<Command>& commands, const std::vector<std::string>& words) {
  std::vector<std::string> rest = words;
  const std::size_t place = place_of_command(commands, words);
  const Command* command = &commands.front();
  if (place < words.size() && (words[place] == "help" || words[place] == "version")) {
    rest[place] = "--" + words[place];
    return parse_arguments(commands, rest);
  }
  if (place < words.size()) {
    if (place > 0 && words[place - 1].ends_with(',')) refuse_arguments("a list takes no space after its commas");
    if (place > 0) refuse_if_only_smi_has(words[place - 1]);
    command = &command_named(commands, words[place]);
    rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(place));
  }
  Arguments arguments;
  std::vector<std::string> flags = separate(*command, std::move(rest), arguments.operands);
  if (!flags.empty()) read_options(*command, std::move(flags), arguments);
  if (command->operands.empty() && !arguments.operands.empty()) {
    refuse_arguments(formatted("unexpected argument \"{}\"", arguments.operands.front()));
  }
  return {*command, std::move(arguments)};
}

}  // namespace gpufacts
