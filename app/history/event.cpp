#include "history/event.hpp"

#include "analysis/holders.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts::history {
namespace {

// Events are kept for long, and the whole command is with the process's samples.
constexpr std::size_t longest_command = 200;
constexpr std::size_t longest_command_in_a_title = 48;

std::string first_characters(std::string_view text, std::size_t count) {
  std::string_view rest = text;
  for (; count > 0 && !rest.empty(); --count) take_character(rest);
  return formatted("{}{}", text.substr(0, text.size() - rest.size()), rest.empty() ? "" : "…");
}

// Folders would take the room of the script's name.
std::string without_folders(std::string_view command) {
  std::vector<std::string> words;
  for (const std::string_view word : split(command, ' '))
    words.emplace_back(word.starts_with('/') && !word.ends_with('/') ? split(word, '/').back() : word);
  return join(words, " ");
}

}  // namespace

Severity severity_named(std::string_view name) {
  const auto* found = std::ranges::find(severity_names, name);
  return found != severity_names.end() ? static_cast<Severity>(found - severity_names.begin()) : Severity::info;
}

Severity severity_of(health::Verdict verdict) {
  if (verdict == health::Verdict::fail) return Severity::fail;
  return verdict == health::Verdict::warn ? Severity::warn : Severity::info;
}

Event Event::on(const Gpu& gpu, WallTime time, std::string_view id, std::string subject) {
  return {
      .time = time, .id = std::string(id), .subject = std::move(subject), .gpu = gpu.index(), .uuid = gpu.id().uuid};
}

void Event::set_process(const Process& process) {
  pid = *process.integer("pid");
  user = process.text("user").value_or("");
  job = process.text("slurm_job").value_or("");
  command = first_characters(either(process.text("command"), process.text("name")).value_or(""), longest_command);
}

void Event::set_message(const std::string& text) { message = summary = text; }

void Event::set_message(const Process& process, std::string_view predicate) {
  set_process(process);
  message = formatted("{} {}", process_title(process), predicate);
  summary = formatted("Process {} {}", *pid, predicate);
}

std::string process_title(const Process& process) {
  std::string title = process.shown("pid").value_or("?");
  if (const auto command = short_command(process))
    title += formatted(" ({})", first_characters(without_folders(*command), longest_command_in_a_title));
  if (const auto user = process.text("user")) title += " of " + *user;
  if (const std::string job = job_of(process); !job.empty()) title += " in " + job;
  return title;
}

std::string check_summary(std::string_view check, Severity severity) {
  constexpr std::array verbs{"passes again", "warns", "fails"};
  return formatted("Check {} {}", check, verbs.at(static_cast<std::size_t>(severity)));
}

JsonObject& add_event(JsonObject& object, const Event& event) {
  return object.add("time", utc_timestamp(event.time))
      .add("id", event.id)
      .add_or_null("gpu", event.gpu)
      .add("message", event.message)
      .add("severity", severity_name(event.severity))
      .add_or_null("subject", unless_empty(event.subject))
      .add_or_null("seconds", event.seconds)
      .add_or_null("count", event.count)
      .add_or_null("uuid", unless_empty(event.uuid))
      .add_or_null("pid", event.pid)
      .add_or_null("user", unless_empty(event.user))
      .add_or_null("job", unless_empty(event.job))
      .add_or_null("command", unless_empty(event.command))
      .add_or_null("advice", unless_empty(event.advice));
}

}  // namespace gpufacts::history
