#include "hosts/script.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/ps_table.hpp"

namespace gpufacts::hosts {
namespace {

// Standard error is kept apart, since it could land in the midst of the XML.
std::string smi_function(double timeout_seconds) {
  return formatted(R"script(ask_smi() {{
  command -v timeout >/dev/null && limit='timeout {:g}'
  xml=$( {{ errors=$($limit nvidia-smi -q -x 2>&1 >&3 3>&-); printf '\n%s' '{}' "$?" "$errors"; }} 3>&1 )
  printf '%s\n' '{}' "$xml" '{}'
  pids=$(printf '%s\n' "$xml" | sed -n 's|^[[:space:]]*<pid>\([0-9]*\)</pid>$|-p \1|p')
  [ -z "$pids" ] || LC_ALL=C ps -ww -o {} $pids 2>/dev/null
  echo '{}'
}})script",
                   std::ceil(timeout_seconds), mark::smi_ending, mark::xml, mark::processes, ps_columns, mark::end);
}

// The braces make sh read all of it before any command could. A command's PATH under ssh lacks what a login adds.
std::string script_with(std::string_view with_gpufacts, std::string_view with_smi, double timeout_seconds) {
  return formatted(R"script({{
PATH=$PATH:$HOME/.local/bin:/usr/local/bin:/usr/lib/wsl/lib
limit=
{}
printf '\n%s\n' '{}'
if command -v nvidia-smi >/dev/null && ! gpufacts --version >/dev/null 2>&1; then
  {}
elif command -v gpufacts >/dev/null; then
  {}
else
  echo 'it has neither gpufacts nor nvidia-smi' >&2
fi
exit
}} </dev/null
)script",
                   smi_function(timeout_seconds), mark::begin, with_smi, with_gpufacts);
}

}  // namespace

std::string script_for(const std::vector<std::string>& arguments, double timeout_seconds) {
  std::string command = "gpufacts";
  for (const std::string& argument : arguments) command += " " + shell_quoted(argument);
  return script_with(formatted("echo '{}'; {}; echo; echo '{}'", mark::json, command, mark::end), "ask_smi",
                     timeout_seconds);
}

std::string watching_script(double interval_seconds, double timeout_seconds) {
  return script_with(formatted("echo '{}'; gpufacts top --json -d {:g}", mark::json_lines, interval_seconds),
                     formatted("while ask_smi; do sleep {:g}; done", std::ceil(interval_seconds)), timeout_seconds);
}

}  // namespace gpufacts::hosts
