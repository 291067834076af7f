#include "arguments/parse.hpp"

#include <algorithm>

#include "arguments/smi_flags.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"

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

void store_one(Arguments& arguments, const Option& option, const std::string& value) {
  const std::vector<std::string> choices = option.choices();
  if (!choices.empty() && std::find(choices.begin(), choices.end(), value) == choices.end()) {
    refuse_arguments(formatted("{} takes one of {}, not \"{}\"", option.name, join(choices, ", "), value));
  }
  const bool is_new = arguments.values.emplace(option.name, value).second;
  if (!is_new && option.takes_many()) return arguments.operands.push_back(value);
  if (!is_new && !option.value.empty()) refuse_arguments(formatted("{} is given twice", option.name));
}

void store(Arguments& arguments, const Option& option, const std::string& value) {
  if (option.name != option::from.name) return store_one(arguments, option, value);
  for (const std::string& file : files_typed_as(value)) store_one(arguments, option, file);
}

// A short option with its value attached, such as -i0.
void read_attached(const Command& command, const std::string& word, Arguments& arguments) {
  if (command.name.empty()) refuse_if_only_smi_has(split(word, '=')[0]);
  const Option* option = option_spelled(command, word.substr(0, 2));
  if (!takes(option, word.substr(2))) refuse_option(command, word);
  store(arguments, *option, word.substr(2));
}

/// Gives whether it took the next word as the value.
bool read_option(const Command& command, const std::string& word, const std::string* next, Arguments& arguments) {
  const std::string_view spelled = split(word, '=')[0];
  const Option* option = option_spelled(command, spelled);
  if (option == nullptr) {
    read_attached(command, word, arguments);
    return false;
  }
  if (spelled != word) {
    if (option->value.empty()) refuse_arguments(formatted("{} takes no value", spelled));
    store(arguments, *option, word.substr(spelled.size() + 1));
    return false;
  }
  const bool takes_next = next != nullptr && takes(option, *next) && !is_an_option(command, *next);
  if (!takes_next && !option->value.empty() && !option->value_is_optional()) {
    refuse_arguments(formatted("{} needs {}", option->name, option->value));
  }
  store(arguments, *option, takes_next ? *next : "");
  return takes_next;
}

bool takes_more_values(const Command& command, const Arguments& arguments) {
  return std::ranges::any_of(command.options,
                             [&](const Option& option) { return option.takes_many() && arguments.has(option); });
}

// By hand, since no library knows nvidia-smi's "-lms", or values that are optional only where they are numbers.
Arguments read_words(const Command& command, const std::vector<std::string>& words) {
  Arguments arguments;
  auto word = words.begin();
  for (; word != words.end() && *word != "--"; ++word) {
    if (is_flag(*word)) {
      if (read_option(command, *word, word + 1 != words.end() ? &word[1] : nullptr, arguments)) ++word;
    } else if (command.wraps_a_command && !takes_more_values(command, arguments)) {
      break;
    } else {
      for (const std::string& file : files_typed_as(*word)) arguments.operands.push_back(file);
    }
  }
  if (word != words.end() && *word == "--") ++word;
  arguments.operands.insert(arguments.operands.end(), word, words.end());
  return arguments;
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
  Arguments arguments = read_words(*command, rest);
  if (command->operands.empty() && !arguments.operands.empty() && !takes_more_values(*command, arguments)) {
    refuse_arguments(formatted("unexpected argument \"{}\"", arguments.operands.front()));
  }
  return {*command, std::move(arguments)};
}

}  // namespace gpufacts
