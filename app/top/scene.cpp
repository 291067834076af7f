#include "top/scene.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace gpufacts::top {

void GraphPoint::take_from(const Record& record) {
  constexpr double largest = 1e15;
  for (std::size_t field = 0; field < graphed_fields.size(); ++field) {
    if (const auto number = record.get(*graphed_fields.at(field)).map(as_number))
      values.at(field) = static_cast<float>(std::clamp(*number, 0.0, largest));
  }
}

void Machine::advance(Watched newest, double time) {
  now = std::move(newest);
  trouble.reset();
  std::erase_if(histories, [&](const auto& history) { return now.snapshot.gpu(history.first) == nullptr; });
  for (const Gpu& gpu : now.snapshot.gpus) {
    std::deque<GraphPoint>& history = histories[gpu.index()];
    GraphPoint& point = history.emplace_back(GraphPoint{time});
    point.take_from(now.snapshot.system);
    point.take_from(gpu);
    if (history.size() > most_graph_points) history.pop_front();
  }
}

Watched::Events PlacedGpu::events() const {
  const auto found = machine->now.events.find(gpu->index());
  return found != machine->now.events.end() ? found->second : Watched::Events();
}

std::string PlacedGpu::title() const {
  return formatted("{}{}GPU {}", machine->host, machine->host.empty() ? "" : " ", gpu->index());
}

Scene Scene::only(const std::string& host) const { return {{*std::ranges::find(machines, host, &Machine::host)}}; }

std::vector<PlacedGpu> Scene::gpus() const {
  std::vector<PlacedGpu> all;
  for (const Machine& machine : machines) {
    if (machine.trouble) continue;
    for (const Gpu& gpu : machine.now.snapshot.gpus) all.push_back({&machine, &gpu});
  }
  return all;
}

}  // namespace gpufacts::top
