#include "history/redaction.hpp"

#include "base/format.hpp"

namespace gpufacts::history {
namespace {

constexpr std::string_view left_out = "The details are left out";

std::string_view up_to(std::string_view text, std::string_view separator) {
  return text.substr(0, text.find(separator));
}

// A message starts with the process's title, which may hold any words, so ours are sought from its end.
std::string message_about_a_process(const Event& event) {
  std::size_t verb = 0;
  for (const std::string_view words : {" started", " was already running", " ended after ", " has held "}) {
    const std::size_t place = event.message.rfind(words);
    if (place != std::string::npos) verb = std::max(verb, place);
  }
  if (verb == 0 || !event.pid) return std::string(left_out);
  return formatted("Process {}{}", *event.pid, event.message.substr(verb));
}

// Only the parts that are known to name nobody stay.
std::string redacted_message(const Event& event) {
  using namespace event_id;
  const std::string& id = event.id;
  if (id == gpu_lost || id == gpu_back || id == throttling) return event.message;
  if (id == not_recorded) return without_paths_and_quotes(event.message);
  if (id == check) return std::string(up_to(event.message, ": "));
  if (id == process_start || id == process_end || id == idle_holder) return message_about_a_process(event);
  if (id != xid && id != memory_full) return std::string(left_out);
  return formatted("{}{}", up_to(up_to(event.message, "; "), ", from "),
                   event.pid ? formatted("; process {}", *event.pid) : "");
}

}  // namespace

void hide_in(std::vector<Event>& events, Redactor& redactor) {
  if (!redactor.is_on()) return;
  for (Event& event : events) {
    event.message = redacted_message(event);
    event.uuid = redactor.replacement_for(GpuKey("uuid"), event.uuid);
    event.user = redactor.replacement_for(ProcessKey("user"), event.user);
    event.command = redactor.replacement_for(ProcessKey("command"), event.command);
  }
}

void hide_in(UsageReport& report, Redactor& redactor) {
  if (!redactor.is_on()) return;
  for (UsageRow& row : report.rows) {
    // Keys such as "(none)" are ours.
    auto* name = row.key ? std::get_if<std::string>(&*row.key) : nullptr;
    if (name != nullptr && !name->starts_with('(')) *name = redactor.replacement_for(ProcessKey("user"), *name);
  }
}

}  // namespace gpufacts::history
