#include "hosts/script.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/ps_table.hpp"

namespace gpufacts::hosts {
namespace {

std::string smi_function(double timeout_seconds) {
  return formatted(R"script(ask_smi() {{
  command -v timeout >/dev/null && limit='timeout {:g}'
  xml=$($limit nvidia-smi -q -x) || xml=${{xml:-nvidia-smi gave no answer}}
  printf '%s\n' '{}' "$xml" '{}'
  pids=$(printf '%s\n' "$xml" | sed -n 's|^[[:space:]]*<pid>\([0-9]*\)</pid>$|-p \1|p')
  [ -z "$pids" ] || LC_ALL=C ps -ww -o {} $pids 2>/dev/null
  echo '{}'
}})script",
                   std::ceil(timeout_seconds), mark::xml, mark::processes, ps_columns, mark::end);
}

// The first release has no pick, and its status does not tell what is free. There nvidia-smi tells more.
constexpr std::string_view test_for_availability = "gpufacts pick --help";
constexpr std::string_view test_for_any_release = "gpufacts --version";

// The braces make sh read all of it before any command could. A command's PATH under ssh lacks what a login adds.
std::string script_with(std::string_view test, std::string_view with_gpufacts, std::string_view with_smi,
                        double timeout_seconds) {
  return formatted(R"script({{
PATH=$PATH:$HOME/.local/bin:/usr/local/bin:/usr/lib/wsl/lib
limit=
{}
printf '\n%s\n' '{}'
if command -v nvidia-smi >/dev/null && ! {} >/dev/null 2>&1; then
  {}
elif command -v gpufacts >/dev/null; then
  {}
else
  echo 'it has neither gpufacts nor nvidia-smi' >&2
fi
exit
}} </dev/null
)script",
                   smi_function(timeout_seconds), mark::begin, test, with_smi, with_gpufacts);
}

}  // namespace

std::string script_for(const std::vector<std::string>& arguments, double timeout_seconds) {
  std::string command = "gpufacts";
  for (const std::string& argument : arguments) command += " " + shell_quoted(argument);
  const bool is_status = arguments.front().starts_with('-');
  return script_with(is_status ? test_for_availability : test_for_any_release,
                     formatted("echo '{}'; {}; echo; echo '{}'", mark::json, command, mark::end), "ask_smi",
                     timeout_seconds);
}

// The first release refuses `top --json`, and gives what its status has.
std::string watching_script(double interval_seconds, double timeout_seconds) {
  return script_with(test_for_availability,
                     formatted("echo '{0}'; gpufacts top --json -d {1:g}; [ $? != 2 ] || gpufacts --json -l {1:g}",
                               mark::json_lines, interval_seconds),
                     formatted("while ask_smi; do sleep {:g}; done", std::ceil(interval_seconds)), timeout_seconds);
}

}  // namespace gpufacts::hosts
