#include "hosts/script.hpp"

#include <cmath>

#include "base/format.hpp"
#include "formats/ps_table.hpp"

namespace gpufacts::hosts {
namespace {

std::string quoted(std::string_view word) {
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return text + "'";
}

// The braces make sh read all of it before any command could. A command's PATH under ssh lacks what a login adds.
std::string script_with(std::string_view with_gpufacts, std::string_view with_smi) {
  return formatted(R"script({{
PATH=$PATH:$HOME/.local/bin:/usr/local/bin:/usr/lib/wsl/lib
ask_smi() {{
  xml=$(nvidia-smi -q -x)
  printf '%s\n' '{0}' "$xml" '{1}'
  pids=$(printf '%s\n' "$xml" | sed -n 's|^[[:space:]]*<pid>\([0-9]*\)</pid>$|-p \1|p')
  [ -z "$pids" ] || LC_ALL=C ps -ww -o {3} $pids 2>/dev/null
  echo '{2}'
}}
echo
if command -v gpufacts >/dev/null; then
  {4}
elif command -v nvidia-smi >/dev/null; then
  {5}
else
  echo 'it has neither gpufacts nor nvidia-smi' >&2
fi
exit
}} </dev/null
)script",
                   mark::xml, mark::processes, mark::end, ps_columns, with_gpufacts, with_smi);
}

}  // namespace

std::string script_for(const std::vector<std::string>& arguments) {
  std::string command = "gpufacts";
  for (const std::string& argument : arguments) command += " " + quoted(argument);
  return script_with(formatted("echo '{}'; {}; echo; echo '{}'", mark::json, command, mark::end), "ask_smi");
}

// The first release refuses `top --json`, and gives what its status has.
std::string watching_script(double interval_seconds) {
  return script_with(formatted("echo '{}'; gpufacts top --json -d {:g}; [ $? != 2 ] || gpufacts --json -l {:g}",
                               mark::json_lines, interval_seconds, interval_seconds),
                     formatted("while ask_smi; do sleep {:g}; done", std::ceil(interval_seconds)));
}

}  // namespace gpufacts::hosts
