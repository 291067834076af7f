#include "top/state.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpufacts::top {
namespace {

constexpr char32_t escape = 0x1B;
constexpr std::array intervals{0.25, 0.5, 1.0, 2.0, 5.0, 10.0};

void type_into(std::string& text, char32_t key) {
  if (key == key_backspace) {
    while (!text.empty() && (text.back() & 0xC0) == 0x80) text.pop_back();
    if (!text.empty()) text.pop_back();
  } else if (key >= ' ' && key < key_up && text.size() < 200) {
    append_character(text, key);
  }
}

}  // namespace

FieldSet shown_fields() {
  FieldSet fields{"pcie.tx",     "enforced.power.limit", "clocks_event_reasons.active", "memory.total",
                  "memory.free", "memory.reserved",      "memory.unattributed"};
  for (const Field& field : graphed_fields) fields.add(field);
  return fields.add(FieldSet::of(Scope::process));
}

void Scene::advance(std::vector<LiveGpu> newest) {
  constexpr std::size_t longest_history = 600;
  gpus = std::move(newest);
  histories.resize(gpus.size());
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    GraphPoint& point = histories[i].emplace_back();
    for (std::size_t field = 0; field < graphed_fields.size(); ++field) {
      if (const auto number = gpus[i].gpu.number(graphed_fields.at(field))) point.at(field) = *number;
    }
    if (histories[i].size() > longest_history) histories[i].pop_front();
  }
}

void Choices::press(char32_t key, const Scene& scene, ProcessWindow window) {
  first_process = key == key_page_up || key == key_page_down ? std::min(first_process, window.hidden) : 0;
  if (is_typing) {
    type_into(filter, key);
    if (key == escape) filter.clear();
    is_typing = key != escape && key != '\n' && key != '\r';
    return;
  }
  wants_to_quit = key == 'q' || key == 'Q';
  if (std::exchange(shows_help, false)) return;
  const std::size_t count = std::max<std::size_t>(scene.gpus.size(), 1);
  for (std::size_t i = 0; i < scene.gpus.size(); ++i) {
    if (key >= '0' && key <= '9' && scene.gpus[i].gpu.index() == key - '0') gpu = i;
  }
  const auto* longer = std::upper_bound(intervals.begin(), intervals.end(), interval);
  const auto* same = std::lower_bound(intervals.begin(), intervals.end(), interval);
  switch (key) {
    case key_down:
    case '\t':
    case 'j': gpu = (gpu + 1) % count; break;
    case key_up:
    case 'k': gpu = (gpu + count - 1) % count; break;
    case key_page_down: first_process = std::min(first_process + window.shown, window.hidden); break;
    case key_page_up: first_process -= std::min(first_process, window.shown); break;
    case 'g': only_its_processes = !only_its_processes; break;
    case 's': order = static_cast<Order>((static_cast<std::size_t>(order) + 1) % order_names.size()); break;
    case '/':
    case 'f': is_typing = true; break;
    case escape: filter.clear(); break;
    case ' ':
    case 'p': is_paused = !is_paused; break;
    case '+':
    case '=': interval = longer == intervals.end() ? interval : *longer; break;
    case '-': interval = same == intervals.begin() ? interval : same[-1]; break;
    case '?':
    case 'h': shows_help = true; break;
    default: break;
  }
}

}  // namespace gpufacts::top
