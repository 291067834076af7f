#include "views/status.hpp"

#include <algorithm>

#include "commands/commands.hpp"
#include "commands/query.hpp"
#include "commands/source.hpp"
#include "formats/json_object.hpp"
#include "formats/snapshot_json.hpp"
#include "hosts/host_list.hpp"
#include "terminal/output.hpp"
#include "views/hosts.hpp"

namespace gpufacts {
namespace {

Json host_json(const hosts::HostSnapshot& machine) {
  Snapshot snapshot = machine.snapshot;
  snapshot.keep_only(status_fields());
  const std::string_view source = machine.is_from_smi ? "nvidia-smi" : "gpufacts";
  return JsonObject()
      .add("host", machine.host)
      .add_or_null("source", machine.error ? std::nullopt : std::optional(source))
      .add_or_null("error", machine.error)
      .add("snapshot", machine.error ? Json{} : to_json(snapshot))
      .done();
}

int show_hosts(const Arguments& arguments) {
  for (const Option& other : query_options()) arguments.forbid_together(option::hosts, other);
  const bool wants_json = arguments.has(option::json);
  std::vector<hosts::HostSnapshot> machines;
  const std::size_t host_count = hosts::names_in(*arguments.text(option::hosts)).size();
  std::optional<HostLayout> layout;
  const auto take = [&](std::span<const hosts::Outcome> batch) {
    for (const hosts::Outcome& outcome : batch) machines.push_back(snapshot_of(outcome, arguments));
    if (!layout) layout = layout_for(machines, host_count, lines_of_stream(standard_output));
    if (!wants_json) print(hosts_view(std::span(machines).last(batch.size()), *layout, columns_for_rows()));
  };
  hosts::ask(arguments, {"--json"}, take, wants_json ? hosts::Pace::all_together : hosts::Pace::as_they_come);
  if (wants_json) {
    print(JsonObject("gpufacts.hosts", 1).add("hosts", json_array(machines, host_json)).done());
  } else {
    print(Page(1));
    print(hosts_summary(machines, *layout, columns_for_rows()));
  }
  int status = 0;
  for (const hosts::HostSnapshot& machine : machines) {
    if (const auto failure = machine.error ? ErrorCode::failed : failure_of(machine.snapshot))
      status = std::max(status, static_cast<int>(*failure));
  }
  return status;
}

int run_status(const Arguments& arguments) {
  if (arguments.has(option::hosts)) return show_hosts(arguments);
  return asks_as_smi_would(arguments) ? run_query(arguments) : show_machine(arguments, status_fields(), status_view);
}

}  // namespace

Command status_command() {
  std::vector<Option> options = with_source_options(query_options());
  options.push_back(option::hosts);
  return {"", "Show each GPU's state and load, and the processes on it", options, run_status};
}

}  // namespace gpufacts
