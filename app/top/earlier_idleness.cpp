#include "top/earlier_idleness.hpp"

#include "analysis/availability.hpp"
#include "history/reader.hpp"

namespace gpufacts::top {
namespace {

std::tuple<std::string, std::int64_t, double> identity_of(const Process& process, const Gpu& gpu) {
  return {gpu.id().uuid, *process.integer("pid"), process.number("started").value_or(-1)};
}

}  // namespace

EarlierIdleness::EarlierIdleness(const std::string& path) {
  Snapshot recorded;
  double lag = never;
  try {
    history::Reader reader(path);
    const history::Second last = reader.recorded_second({});
    recorded = reader.at(last).snapshot;
    lag = history::epoch_seconds(wall_time()) - static_cast<double>(last);
  } catch (const Error&) {
    // Most machines have none, and most users may not read it.
  }
  // The driver remembers no more than this, so work in a longer gap would be missed.
  if (lag < 0 || lag > idle_after_seconds) return;
  for (Gpu& gpu : recorded.gpus) {
    for_each_process(gpu, [&](const Process& process) {
      if (process["idle"] && process["started"])
        spells_[identity_of(process, gpu)] = {steady_seconds() - lag - *process.number("idle"),
                                              process.is_on("seen_working")};
    });
  }
}

void EarlierIdleness::add_to(Gpu& gpu) const {
  for_each_process(gpu, [&](Process& process) {
    const auto spell = spells_.find(identity_of(process, gpu));
    if (spell == spells_.end() || !process["idle"] || process.is_on("seen_working")) return;
    const double idle = steady_seconds() - spell->second.since;
    // A recorder that saw it work just now may have seen more than the driver still remembers.
    if (idle < std::max(*process.number("idle"), idle_after_seconds)) return;
    process.set("idle", std::min(idle, process.number("age").value_or(idle)));
    process.set("seen_working", spell->second.began_with_work);
  });
}

}  // namespace gpufacts::top
