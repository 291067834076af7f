#include "base/format.hpp"
#include "base/text.hpp"
#include "generate/generate.hpp"

namespace gpufacts {
namespace {

/// The words that an option's value is made of.
struct Vocabulary {
  std::string words;
  bool is_list = false;
};

Vocabulary vocabulary_of(const Option& option) {
  if (option.items == nullptr) return {join(option.choices(), " ")};
  const std::vector<std::string_view> items = option.items();
  return {join({items.begin(), items.end()}, " "), true};
}

std::string operand_words(const Command& command) { return join(Option{"", "", command.operands, ""}.choices(), " "); }

std::string command_names(const std::vector<Command>& commands, std::string_view separator) {
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (!command.name.empty()) names.emplace_back(command.name);
  }
  return join(names, separator);
}

std::string replaced(std::string_view text, std::string_view letters, std::string_view pattern) {
  std::string result;
  for (const char letter : text) {
    if (letters.find(letter) == std::string_view::npos) {
      result += letter;
      continue;
    }
    for (const char part : pattern) result += part == '@' ? letter : part;
  }
  return result;
}

std::string zsh_specifications(const Option& option) {
  const Vocabulary vocabulary = vocabulary_of(option);
  const std::string action = option.takes_a_file()      ? "_files"
                             : vocabulary.words.empty() ? " "
                             : vocabulary.is_list       ? "_sequence compadd - " + vocabulary.words
                                                        : "(" + vocabulary.words + ")";
  const std::string value =
      option.value.empty() ? "" : formatted("{}:value:{}", option.value_is_optional() ? ":" : "", action);
  const std::string rest = formatted("[{}]{}", replaced(option.help, "[]:", "\\@"), value);
  std::string text =
      formatted(" \\\n      {}", shell_quoted(formatted("{}{}{}", option.name, option.value.empty() ? "" : "=", rest)));
  if (!option.short_name.empty())
    text += formatted(" \\\n      {}", shell_quoted(formatted("{}{}", option.short_name, rest)));
  return text;
}

}  // namespace

std::string bash_completions(const std::vector<Command>& commands) {
  std::string values;
  std::string options;
  std::vector<std::string> taking_files;
  for (const Command& command : commands) {
    if (command.wraps_a_command || command.operands.starts_with("FILE")) taking_files.emplace_back(command.name);
    std::string words = command.name.empty() ? command_names(commands, " ") : operand_words(command);
    for (const Option& option : command.options) {
      words += formatted(" {} {}", option.name, option.short_name);
      if (option.value.empty() || option.value_is_optional()) continue;
      const std::string also = option.short_name.empty() ? "" : formatted("|{}/{}", command.name, option.short_name);
      values += formatted("    {}/{}{}) words='{}' ;;\n", command.name, option.name, also, vocabulary_of(option).words);
    }
    options += formatted("      '{}') words='{}' ;;\n", command.name, trim(words));
  }
  return formatted(R"(_gpufacts() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} option=${{COMP_WORDS[COMP_CWORD-1]}} command= word words done=
  # Bash splits words at "=".
  [[ $current == = ]] && current=
  [[ $option == = ]] && option=${{COMP_WORDS[COMP_CWORD-2]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in
      --) return ;;
      {}) command=${{command:-$word}} ;;
    esac
  done
  case $command/$option in
{}    *) case $command in
{}    esac
    [[ $current != -* && $command =~ ^({})$ ]] && return ;;
  esac
  [[ $current == *,* ]] && done=${{current%,*}},
  mapfile -t COMPREPLY < <(compgen -P "$done" -W "$words" -- "${{current##*,}}")
}}
complete -o default -F _gpufacts gpufacts
)",
                   command_names(commands, "|"), values, options, join(taking_files, "|"));
}

std::string zsh_completions(const std::vector<Command>& commands) {
  std::string described;
  for (const Command& command : commands) {
    if (!command.name.empty())
      described += formatted("\n  {}", shell_quoted(formatted("{}:{}", command.name, command.summary)));
  }
  std::string cases;
  for (const Command& command : commands) {
    std::string specifications;
    for (const Option& option : command.options) specifications += zsh_specifications(option);
    const std::string words = operand_words(command);
    const std::string_view operands = command.wraps_a_command                ? " '*::command:_normal'"
                                      : command.operands.starts_with("FILE") ? " '*:file:_files'"
                                                                             : "";
    cases += formatted("  '{}')\n    _arguments -S{} \\\n      '1:command:{{_describe command subcommands}}'{}{} ;;\n",
                       command.name, specifications, operands, words.empty() ? "" : formatted(" '2:what:({})'", words));
  }
  return formatted(R"(#compdef gpufacts
local -a subcommands=({}
)
case ${{${{words[2,CURRENT-1]}}[(r)({})]}} in
{}esac
)",
                   described, command_names(commands, "|"), cases);
}

std::string fish_completions(const std::vector<Command>& commands) {
  std::string text = R"(function __gpufacts_list
    set -l done (commandline -ct | string replace -r '^-[^=]*=' '' | string replace -r '[^,]*$' '')
    printf '%s\n' "$done"$argv
end
complete -c gpufacts -f
)";
  const std::string is_bare = formatted("not __fish_seen_subcommand_from {}", command_names(commands, " "));
  for (const Command& command : commands) {
    const std::string start =
        formatted("complete -c gpufacts -n '{}'",
                  command.name.empty() ? is_bare : formatted("__fish_seen_subcommand_from {}", command.name));
    if (!command.name.empty())
      text +=
          formatted("complete -c gpufacts -n '{}' -a {} -d {}\n", is_bare, command.name, shell_quoted(command.summary));
    if (!command.operands.empty())
      text +=
          formatted("{} {}\n", start, operand_words(command).empty() ? "-F" : "-a '" + operand_words(command) + "'");
    for (const Option& option : command.options) {
      const auto [words, is_list] = vocabulary_of(option);
      text += formatted("{} -l {} -d {}", start, option.name.substr(2), shell_quoted(option.help));
      if (!option.short_name.empty())
        text += formatted(" -{} {}", option.short_name.size() == 2 ? 's' : 'o', option.short_name.substr(1));
      if (!option.value.empty() && !option.value_is_optional()) text += option.takes_a_file() ? " -r -F" : " -x";
      if (!words.empty())
        text += is_list ? formatted(" -a '(__gpufacts_list {})'", words) : formatted(" -a '{}'", words);
      text += "\n";
    }
  }
  return text;
}

}  // namespace gpufacts
