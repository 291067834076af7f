#include "top/choices.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpufacts::top {
namespace {

constexpr char32_t escape = 0x1B;
constexpr std::array intervals{0.25, 0.5, 1.0, 2.0, 5.0, 10.0};
constexpr std::array replay_intervals{1.0, 5.0, 15.0, 60.0, 300.0, 900.0};

void type_into(std::string& text, char32_t key) {
  if (key == key_backspace) {
    while (!text.empty() && (text.back() & 0xC0) == 0x80) text.pop_back();
    if (!text.empty()) text.pop_back();
  } else if (key >= ' ' && key < key_up && text.size() < 200) {
    append_character(text, key);
  }
}

bool comes_first(const Process& a, const Process& b, Order order) {
  const auto has_more = [&](ProcessKey key) { return a.number(key).value_or(-1) > b.number(key).value_or(-1); };
  switch (order) {
    case Order::memory: return has_more("used_memory");
    case Order::pid: return a.number("pid").value_or(0) < b.number("pid").value_or(0);
    case Order::user: return a.text("user").value_or("~") < b.text("user").value_or("~");
    case Order::age: return has_more("age");
    case Order::utilization: return has_more("utilization.sm");
    case Order::idle: return has_more("idle");
    default: return false;
  }
}

bool matches(const ProcessRow& row, const std::string& lowered_text) {
  const auto holds_it = [&](const Record::Entry& entry) {
    const bool is_searched = entry.field->type() == Type::text || entry.field->name == "pid";
    return is_searched && entry.reading && contains(lower(display(*entry.reading, entry.field->unit)), lowered_text);
  };
  return contains(lower(row.host), lowered_text) || std::ranges::any_of(row.process->entries(), holds_it);
}

}  // namespace

ProcessId ProcessId::of(const ProcessRow& row) {
  return {std::string(row.host), row.gpu->index(), (*row.process)["pid"], (*row.process)["started"]};
}

std::vector<ProcessRow> Choices::processes_in(const Scene& scene) const {
  const std::vector<PlacedGpu> gpus = scene.gpus();
  std::vector<ProcessRow> rows;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    if (!only_its_processes || i == std::min(gpu, gpus.size() - 1))
      add_process_rows(rows, *gpus[i].gpu, gpus[i].machine->host);
  }
  std::erase_if(rows, [wanted = lower(filter)](const ProcessRow& row) { return !matches(row, wanted); });
  std::ranges::stable_sort(
      rows, [&](const ProcessRow& a, const ProcessRow& b) { return comes_first(*a.process, *b.process, order); });
  return rows;
}

std::optional<std::size_t> Choices::selected_among(const std::vector<ProcessRow>& rows) const {
  const auto found = selected ? std::ranges::find(rows, *selected, ProcessId::of) : rows.end();
  return found != rows.end() ? std::optional<std::size_t>(found - rows.begin()) : std::nullopt;
}

void Choices::move_selection(bool is_down, const Scene& scene, const Window& window) {
  const std::vector<ProcessRow> rows = processes_in(scene);
  if (rows.empty()) return;
  std::size_t place = window.first;
  if (const auto now = selected_among(rows)) place = is_down ? *now + 1 : std::max<std::size_t>(*now, 1) - 1;
  const ProcessRow& row = rows[std::min(place, rows.size() - 1)];
  selected = ProcessId::of(row);
  const std::vector<PlacedGpu> gpus = scene.gpus();
  gpu = static_cast<std::size_t>(std::ranges::find(gpus, row.gpu, &PlacedGpu::gpu) - gpus.begin());
}

void Choices::ask_whether_to_end(const Scene& scene) {
  const std::vector<ProcessRow> rows = processes_in(scene);
  const std::optional<std::size_t> place = selected_among(rows);
  if (!place) {
    message = {"Select a process with the up and down arrows first.", Tone::warning};
  } else if (scene.has_hosts()) {
    message = {"To end a process, run gpufacts top on its machine.", Tone::warning};
  } else if (const auto& started = (*rows[*place].process)["started"]; !started) {
    message = {"Cannot be sure which process has that PID: " + started.missing().text(), Tone::warning};
  } else {
    in_question = *rows[*place].process;
  }
}

bool Choices::press_in_a_replay(char32_t key) {
  using enum Move::To;
  const auto step = static_cast<history::Second>(interval);
  switch (key) {
    case key_right: move = {later, step}; break;
    case key_left: move = {earlier, step}; break;
    case '.': move = {later, history::minute}; break;
    case ',': move = {earlier, history::minute}; break;
    case '>': move = {later, history::hour}; break;
    case '<': move = {earlier, history::hour}; break;
    case 'n': move = {next_event}; break;
    case 'N':
    case 'b': move = {previous_event}; break;
    case key_home: move = {first}; break;
    case key_end: move = {last}; break;
    case 't': typed_time.emplace(); break;
    case 'x': message = {"This is a recording, so no process can be ended.", Tone::warning}; break;
    default: return false;
  }
  is_paused = true;
  return true;
}

void Choices::press_in_the_main_view(char32_t key, const Scene& scene, const Window& window) {
  if (scene.replay && press_in_a_replay(key)) return;
  const std::vector<PlacedGpu> gpus = scene.gpus();
  const std::size_t count = std::max<std::size_t>(gpus.size(), 1);
  gpu = std::min(gpu, count - 1);
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    if (key >= '0' && key <= '9' && gpus[i].machine == gpus[gpu].machine && gpus[i].gpu->index() == key - '0') gpu = i;
  }
  if (key == escape && filter.empty() && !selected) has_opened_the_host = false;
  if (key == key_page_down || key == key_page_up || key == escape) selected.reset();
  const bool keeps_the_place = key == key_up || key == key_down || key == 'x';
  first_process = keeps_the_place ? window.first : 0;
  switch (key) {
    case key_right:
    case '\t':
    case 'j': gpu = (gpu + 1) % count; break;
    case key_left:
    case 'k': gpu = (gpu + count - 1) % count; break;
    case key_down:
    case key_up: move_selection(key == key_down, scene, window); break;
    case 'x': ask_whether_to_end(scene); break;
    case key_page_down: first_process = std::min(window.first + window.shown, window.hidden); break;
    case key_page_up: first_process = window.first - std::min(window.first, window.shown); break;
    case 'g': only_its_processes = !only_its_processes; break;
    case 's': order = static_cast<Order>((static_cast<std::size_t>(order) + 1) % order_names.size()); break;
    case escape: filter.clear(); break;
    default: break;
  }
}

std::size_t Choices::host_among(const std::vector<std::string>& hosts) const {
  const auto found = std::ranges::find(hosts, host);
  return found != hosts.end() ? static_cast<std::size_t>(found - hosts.begin()) : 0;
}

void Choices::press_in_the_list_of_hosts(char32_t key, const Window& window) {
  if (key == escape) filter.clear();
  const std::vector<std::string>& hosts = *window.hosts;
  if (hosts.empty()) return;
  const auto move_by = [&](std::ptrdiff_t steps) {
    const auto place = static_cast<std::ptrdiff_t>(host_among(hosts)) + steps;
    host = hosts[static_cast<std::size_t>(std::clamp<std::ptrdiff_t>(place, 0, std::ssize(hosts) - 1))];
  };
  switch (key) {
    case key_down:
    case 'j': return move_by(1);
    case key_up:
    case 'k': return move_by(-1);
    case key_page_down: return move_by(static_cast<std::ptrdiff_t>(window.shown));
    case key_page_up: return move_by(-static_cast<std::ptrdiff_t>(window.shown));
    case key_end: return move_by(std::ssize(hosts));
    case key_home: return move_by(-std::ssize(hosts));
    case '\n':
    case '\r':
      *this = {.host = hosts[host_among(hosts)],
               .has_opened_the_host = true,
               .order = order,
               .interval = interval,
               .is_paused = is_paused};
      return;
    default: return;
  }
}

bool Choices::press_in_any_view(char32_t key, const Scene& scene) {
  const auto& offered = scene.replay ? replay_intervals : intervals;
  const auto* longer = std::upper_bound(offered.begin(), offered.end(), interval);
  const auto* same = std::lower_bound(offered.begin(), offered.end(), interval);
  switch (key) {
    case '/':
    case 'f': is_typing = true; break;
    case ' ':
    case 'p': is_paused = !is_paused; break;
    case '+':
    case '=': interval = longer == offered.end() ? interval : *longer; break;
    case '-': interval = same == offered.begin() ? interval : same[-1]; break;
    case '?':
    case 'h': shows_help = true; break;
    default: return false;
  }
  first_process = 0;
  return true;
}

void Choices::press(char32_t key, const Scene& scene, const Window& window) {
  message.reset();
  if (const std::optional<Process> process = std::exchange(in_question, {})) {
    if ((key == 'y' && can_ask_to_end) || key == 'K')
      end_order = {*process, key == 'K' ? Force::kill : Force::ask_to_end};
  } else if (typed_time) {
    type_into(*typed_time, key);
    const bool is_entered = key == '\n' || key == '\r';
    if (is_entered && !typed_time->empty()) move = {.to = Move::To::time_typed, .typed = *typed_time};
    if (is_entered || key == escape) typed_time.reset();
  } else if (is_typing) {
    type_into(filter, key);
    if (key == escape) filter.clear();
    is_typing = key != escape && key != '\n' && key != '\r';
  } else {
    wants_to_quit = key == 'q' || key == 'Q';
    if (std::exchange(shows_help, false) || press_in_any_view(key, scene)) return;
    window.hosts ? press_in_the_list_of_hosts(key, window) : press_in_the_main_view(key, scene, window);
  }
}

}  // namespace gpufacts::top
