#include "history/version_1_events.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "analysis/health/xids.hpp"
#include "base/format.hpp"
#include "base/secret_words.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"

namespace gpufacts::history {
namespace {

/// What could follow the bracket that ends a command in a message.
constexpr auto after_a_command = std::to_array<std::string_view>(
    {") of ", ") in ", "), ", ") started", ") was already ", ") ended after ", ") has held ", ") held "});

/// Whether the text ends as `--password ***` and `--password=***` do.
bool ends_with_a_password(std::string_view text) {
  constexpr std::string_view stars = "***";
  if (!text.ends_with(" ***") && !text.ends_with("=***")) return false;
  text.remove_suffix(stars.size() + 1);
  const std::string_view flag = text.substr(text.rfind(' ') + 1);
  return flag.starts_with('-') && secrets::kind_of(flag) == secrets::Kind::password;
}

// A command in an event may have been cut off within a secret, and half of a token or a URL does not look like one.
// So each cut word is given the rest of both while it is judged.
std::string without_secrets(const std::string& text) {
  using boost::algorithm::replace_all_copy;
  const std::string cut = "…";
  const std::string completed_cut = "Zq7Kx2Vw9Jm4Tb6Yh1Rc8Nd3Gf5Ls0PaZq7Kx2Vw@" + cut;
  const std::string completed = replace_all_copy(text, cut, completed_cut);
  if (mask_secrets(completed) == completed) return text;
  // A bracket after a secret would be masked with it.
  std::string in_lines = completed;
  for (const std::string_view words : after_a_command)
    in_lines = replace_all_copy(in_lines, std::string(words), formatted("\n{}", words));
  const std::string masked = replace_all_copy(mask_version_1_command(in_lines), "\n)", ")");
  return replace_all_copy(replace_all_copy(masked, completed_cut, cut), "@" + cut, cut);
}

std::string_view up_to(std::string_view text, std::string_view separator) {
  return text.substr(0, text.find(separator));
}

// The process's title comes first and may hold any words, so ours are sought from the end.
std::string_view predicate_in(std::string_view message, std::string_view id) {
  const auto from = [&](std::string_view verb, std::string_view otherwise) {
    const std::size_t place = message.rfind(verb);
    return place != std::string_view::npos ? message.substr(place + 1) : otherwise;
  };
  if (id == event_id::process_end) return from(" ended after ", "ended");
  if (id == event_id::idle_holder) return from(" has held ", "has held the GPU without work");
  return message.ends_with(" was already running") ? "was already running" : "started";
}

std::string job_in(std::string_view message) {
  constexpr std::string_view lead = " in slurm ";
  const std::size_t place = message.rfind(lead);
  if (place == nowhere) return "";
  message.remove_prefix(place + lead.size());
  return std::string(message.substr(0, message.find_first_of(" ,;)")));
}

// A message that does not open as that release wrote it gives nothing away.
std::string summary_of_version_1(const Event& event) {
  using namespace event_id;
  const std::string& id = event.id;
  const std::string_view message = event.message;
  const auto opening = [&](std::string_view start, const std::string& otherwise) {
    return (message.starts_with(start) ? std::string(up_to(up_to(message, "; "), ", from ")) : otherwise) +
           (event.pid ? formatted("; process {}", *event.pid) : "");
  };
  // These four never named anybody.
  if (id == gpu_lost || id == gpu_back || id == throttling) return event.message;
  if (id == not_recorded) {
    const bool is_ours = message.starts_with("Nothing was recorded: ") || message.starts_with("The clock ");
    return is_ours && !contains(message, "/") ? event.message : "Nothing was recorded";
  }
  if (id == check) return check_summary(event.subject, event.severity);
  if (id == memory_full) return opening("Memory ", "Memory ran full");
  if (const auto code = parse_integer(event.subject); id == xid && code)
    return opening("Xid ", health::judge_xid(static_cast<int>(*code), "").evidence);
  if ((id == process_start || id == process_end || id == idle_holder) && event.pid)
    return formatted("Process {} {}", *event.pid, predicate_in(message, id));
  return "The details are left out";
}

}  // namespace

std::string mask_version_1_command(const std::string& command) {
  const std::string masked = mask_secrets(command);
  if (masked == command) return command;
  std::string kept;
  for (std::size_t place = 0; place < masked.size();) {
    kept += masked[place++];
    if (ends_with_a_password(kept)) place = std::min(masked.find(" -", place), masked.find('\n', place));
  }
  return kept;
}

void complete_version_1_events(std::vector<Event>& events) {
  for (Event& event : events) {
    if (!event.summary.empty()) continue;
    event.summary = summary_of_version_1(event);
    if (event.pid) event.job = job_in(event.message);
    event.message = without_secrets(event.message);
    event.command = without_secrets(event.command);
    if (event.id != event_id::check) continue;
    const std::string opening = event.summary + ": ";
    event.evidence = event.message.substr(event.message.starts_with(opening) ? opening.size() : 0);
  }
}

}  // namespace gpufacts::history
