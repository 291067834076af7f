#include "views/info.hpp"

#include "base/format.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "terminal/output.hpp"
#include "views/bug_report.hpp"
#include "views/device_query.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

constexpr Option info_format{"--format", "", "text|devicequery|markdown",
                             "text (default), CUDA's deviceQuery layout, or short redacted Markdown for a bug report"};
constexpr Option info_filter{"--grep", "", "TEXT", "Show only lines that contain this text, ignoring case"};
constexpr Option no_topology{"--no-topology", "", "", "Leave out each pair's path and common ancestor"};
constexpr Option no_p2p{"--no-p2p", "", "", "Leave out each pair's P2P status"};

int show_device_query(const Arguments& arguments) {
  const Snapshot snapshot = read_machine(arguments, device_query_fields(!arguments.has(no_p2p)));
  tell_if_recorded(arguments, snapshot);
  print(matching(device_query_view(snapshot, !arguments.has(no_p2p)), arguments.text(info_filter).value_or("")));
  const int status = report_faults(snapshot);
  return status != 0 || device_query_passes(snapshot) ? status : static_cast<int>(ErrorCode::failed);
}

int show_bug_report(Arguments arguments) {
  arguments.values[option::redact.name];
  const Snapshot snapshot = read_machine(arguments, bug_report_fields());
  print(matching(bug_report_view(snapshot, recording_label(arguments, snapshot)),
                 arguments.text(info_filter).value_or("")));
  return report_faults(snapshot);
}

int run_info(const Arguments& arguments) {
  arguments.forbid_together(option::json, info_filter);
  const std::string format = arguments.text(info_format).value_or("text");
  if (format != "text") {
    arguments.forbid_together(option::json, info_format);
    return format == "devicequery" ? show_device_query(arguments) : show_bug_report(arguments);
  }
  const FieldSet fields = info_fields(!arguments.has(no_topology), !arguments.has(no_p2p));
  return show_machine(arguments, fields, [&](const Snapshot& snapshot, int columns) {
    const auto filter = arguments.text(info_filter);
    if (!filter) return info_view(snapshot, fields, columns);
    Page found = filtered_info_view(snapshot, fields, *filter);
    if (found.empty()) tell(formatted("no line contains \"{}\"", *filter));
    return found;
  });
}

}  // namespace

Command info_command() {
  return {"info", "Show everything about each GPU, including its CUDA attributes",
          with_source_options({info_format, info_filter, no_topology, no_p2p}), run_info};
}

}  // namespace gpufacts
