#include "api/pick.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "os/child.hpp"
#include "os/claim_keeper.hpp"
#include "os/enclosing_claims.hpp"
#include "os/host.hpp"
#include "os/signals.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

constexpr Option gpu_count{"--count", "-n", "N", "How many GPUs to pick (default: 1)"};
constexpr Option free_memory{"--free", "", "SIZE",
                             "Also accept GPUs in use that have this much memory free, such as 20G"};
constexpr Option wait_for_gpus{"--wait", "", "[SECONDS]",
                               "Wait until enough GPUs are free, for at most this long (default: no limit)"};

PickOptions options_for(const Arguments& arguments) {
  constexpr double longest_wait = 1e9;
  PickOptions options{
      .demand = {static_cast<std::size_t>(arguments.integer(gpu_count, 1, most_gpus_to_pick).value_or(1))},
      .request = request_for(arguments, {})};
  if (const auto size = arguments.text(free_memory)) options.demand.free_bytes = parse_memory_size(*size);
  if (arguments.has(wait_for_gpus))
    options.wait_seconds = arguments.number(wait_for_gpus, 0, longest_wait).value_or(never);
  return options;
}

// As in `pick 2` or `pick --wait 5m -- train.py`, where that would be taken for the command.
void refuse_a_stray_number(std::string_view word) {
  const bool has_unit = word.size() > 1 && contains("smhd", word.substr(word.size() - 1));
  if (parse_real(word.substr(0, word.size() - (has_unit ? 1 : 0))))
    refuse_arguments(
        formatted("\"{}\" is not a command; -n takes the number of GPUs, and --wait a number of seconds", word));
}

/// Where too few fit, it says why.
std::vector<std::string> uuids_for(const PickOptions& options) {
  bool has_told = false;
  Pick found = pick(options, [&](const Pick& so_far) {
    if (!std::exchange(has_told, true)) tell_with_details(so_far.shortage + "; waiting", so_far.obstacles);
    return true;
  });
  if (found.uuids.empty()) tell_with_details(found.shortage, found.obstacles);
  for (const std::string& doubt : found.doubts) tell(doubt);
  return std::move(found.uuids);
}

std::map<std::string, std::string> environment_for(const std::vector<std::string>& uuids) {
  const Claims seen_by_others;
  std::vector<Claim> claims;
  for (const std::string& uuid : uuids) std::ranges::move(seen_by_others.claims_on(uuid), std::back_inserter(claims));
  return {{"CUDA_VISIBLE_DEVICES", join(uuids, ",")}, EnclosingClaims::variable_for(claims)};
}

std::optional<Ending> pick_and_run(PickOptions options, const std::vector<std::string>& command) {
  const Claims claims;
  const ClaimKeeper keeper(claims);
  options.claims = &claims;
  const std::vector<std::string> uuids = uuids_for(options);
  if (uuids.empty()) return std::nullopt;
  claims.pass_to_commands();
  const Ending ending = run_to_its_end(command, environment_for(uuids), [&] { keeper.follow_calling_process(); });
  // What the command left running has inherited the claims too.
  claims.release_all();
  return ending;
}

int run_pick(const Arguments& arguments) {
  require_linux("`pick`");
  const PickOptions options = options_for(arguments);
  const std::vector<std::string>& command = arguments.operands;
  if (command.empty()) {
    const std::vector<std::string> uuids = uuids_for(options);
    if (uuids.empty()) return found_something;
    print(Page{Line(join(uuids, ","))});
    return 0;
  }
  refuse_a_stray_number(command.front());
  const std::optional<Ending> ending = pick_and_run(options, command);
  if (!ending) return found_something;
  if (ending->why_not_started) tell(formatted("cannot run {}: {}", command.front(), *ending->why_not_started));
  if (ending->was_interrupted) end_by_interrupt();
  return ending->exit_code;
}

}  // namespace

Command pick_command() {
  return {.name = "pick",
          .summary = "Find free GPUs; with a command, run it on them and hold them until it ends",
          .options = {gpu_count, free_memory, wait_for_gpus, option::timeout},
          .run = run_pick,
          .operands = "[-- COMMAND...]",
          .wraps_a_command = true};
}

}  // namespace gpufacts
