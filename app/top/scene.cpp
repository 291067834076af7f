#include "top/scene.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace gpufacts::top {

void Machine::advance(Watched newest, double time) {
  constexpr std::size_t longest_history = 400;
  now = std::move(newest);
  trouble.reset();
  std::erase_if(histories, [&](const auto& history) { return now.snapshot.gpu(history.first) == nullptr; });
  for (const Gpu& gpu : now.snapshot.gpus) {
    std::deque<GraphPoint>& history = histories[gpu.index()];
    GraphPoint& point = history.emplace_back(GraphPoint{time});
    for (std::size_t field = 0; field < graphed_fields.size(); ++field) {
      constexpr double largest = 1e15;
      const Field& graphed = *graphed_fields.at(field);
      const Reading<Value>& reading =
          graphed.scope == Scope::system ? now.snapshot.system.get(graphed) : gpu.get(graphed);
      if (const auto number = reading.map(as_number))
        point.values.at(field) = static_cast<float>(std::clamp(*number, 0.0, largest));
    }
    if (history.size() > longest_history) history.pop_front();
  }
}

Watched::Events PlacedGpu::events() const {
  const auto found = machine->now.events.find(gpu->index());
  return found != machine->now.events.end() ? found->second : Watched::Events();
}

std::string PlacedGpu::title() const {
  return formatted("{}{}GPU {}", machine->host, machine->host.empty() ? "" : " ", gpu->index());
}

std::vector<PlacedGpu> Scene::gpus() const {
  std::vector<PlacedGpu> all;
  for (const Machine& machine : machines) {
    if (machine.trouble) continue;
    for (const Gpu& gpu : machine.now.snapshot.gpus) all.push_back({&machine, &gpu});
  }
  return all;
}

}  // namespace gpufacts::top
