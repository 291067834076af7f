#include "generate/generate.hpp"

#include "commands/commands.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

std::string generated(const std::vector<std::string>& operands) {
  const std::string what = operands.size() == 1 ? operands.front() : "";
  if (what == "man") return manual_page(all_commands());
  if (what == "bash") return bash_completions(all_commands());
  if (what == "zsh") return zsh_completions(all_commands());
  if (what == "fish") return fish_completions(all_commands());
  if (what == "fields") return field_reference();
  refuse_arguments("`gpufacts generate` takes one of man, bash, zsh, fish and fields");
}

int run_generate(const Arguments& arguments) {
  print(generated(arguments.operands));
  return 0;
}

}  // namespace

Command generate_command() {
  return {"generate",
          "Print the man page, a shell's completions or the field reference",
          {},
          run_generate,
          "man|bash|zsh|fish|fields"};
}

}  // namespace gpufacts
