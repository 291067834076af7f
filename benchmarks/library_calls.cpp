// Prints the CPU time of each call of the C++ and C libraries, for benchmarks/scale: library_calls SNAPSHOT REGIONS
#include <gpufacts/gpufacts.h>

#include <ctime>
#include <deque>
#include <gpufacts/gpufacts.hpp>
#include <iostream>

namespace {

constexpr int repeats = 1000;

double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

void show(std::string_view name, const std::function<void()>& call, int count = 1) {
  const double start = cpu_seconds();
  for (int i = 0; i < count; ++i) call();
  std::cout << name << '\t' << (cpu_seconds() - start) / count << '\n';
}

void time_cpp(const std::string& path, int regions) {
  using namespace gpufacts;
  show("C++: Machine::read", [] { Machine::read(); });
  show("C++: Machine::load", [&] { Machine::load(path); });
  const Machine machine = Machine::load(path);
  show("C++: json", [&] { static_cast<void>(machine.json()); });
  const Facts last = machine.gpus().back();
  const auto read_a_field = [&] { static_cast<void>(last.number("memory.used")); };
  show("C++: a field of the last GPU", read_a_field, repeats);
  show("C++: run_check", [] { run_check(); });
  show("C++: run_bench of one test", [] { run_bench({.tests = "fp32", .gpus = "0", .even_if_busy = true}); });
  show("C++: opening and closing a tracker", [] { const Tracker tracker(0); });

  // The stand-in's CUDA events would take most of a region's time.
  Tracker tracker(0, {.timing = Timing::host});
  std::deque<Region> open;
  const auto enter = [&] { open.push_back(tracker.region("step", {.flops = 1e9})); };
  const auto leave = [&] { open.pop_front(); };
  const auto update = [&] { tracker.update(); };
  show("C++: entering a region", enter, regions);
  show("C++: leaving it while all are open", leave, regions);
  show("C++: update", update, repeats);
  show("C++: summary", [&] { tracker.summary("step"); });
  show("C++: take of them all", [&] { tracker.take("step"); });
  show("C++: reset", [&] { tracker.reset("step"); });
  show("C++: add_fields", [&] { tracker.add_fields({"pstate"}); });
}

void require(gpufacts_status status) {
  if (status != GPUFACTS_OK) throw std::runtime_error(gpufacts_error_message());
}

/// Takes a call that gives a result.
void show_c(std::string_view name, const std::function<gpufacts_status(gpufacts_result**)>& call, int count = 1) {
  const auto call_and_free = [&] {
    gpufacts_result* result = nullptr;
    require(call(&result));
    gpufacts_free(result);
  };
  show(name, call_and_free, count);
}

void time_c(const char* path, int regions) {
  show_c("C: snapshot", [](auto result) { return gpufacts_snapshot(nullptr, nullptr, 0, result); });
  show_c("C: load", [&](auto result) { return gpufacts_load(path, result); });
  show_c("C: check", [](auto result) { return gpufacts_check(nullptr, 0, 0, 0, nullptr, nullptr, result); });
  show_c("C: pick", [](auto result) { return gpufacts_pick(1, "1G", 0, 0, nullptr, nullptr, result); });
  show_c("C: bench of one test",
         [](auto result) { return gpufacts_bench("0", "fp32", 0, 1, nullptr, nullptr, result); });

  gpufacts_result* machine = nullptr;
  require(gpufacts_load(path, &machine));
  const auto read_a_field = [&] {
    const gpufacts_record* gpu = nullptr;
    double number = 0;
    require(gpufacts_item(gpufacts_root(machine), "gpus", 0, &gpu));
    require(gpufacts_number(gpu, "memory.used", &number));
  };
  show("C: a field of a GPU", read_a_field, repeats);
  show("C: json", [&] { gpufacts_json(machine); });
  gpufacts_free(machine);

  gpufacts_tracker* tracker = nullptr;
  require(gpufacts_tracker_open_timed("0", 0, 0, "host", &tracker));
  std::deque<gpufacts_region*> open;
  const auto enter = [&] { require(gpufacts_region_begin(tracker, "step", 1e9, nullptr, &open.emplace_back())); };
  const auto leave = [&] {
    gpufacts_region_end(open.front());
    open.pop_front();
  };
  const auto update = [&](auto result) { return gpufacts_tracker_update(tracker, result); };
  show("C: entering a region", enter, regions);
  show("C: leaving it while all are open", leave, regions);
  show_c("C: update", update, repeats);
  show_c("C: summary", [&](auto result) { return gpufacts_tracker_summary(tracker, "step", result); });
  show_c("C: take of them all", [&](auto result) { return gpufacts_tracker_take(tracker, "step", result); });
  show_c(
      "C: the tracker's GPU", [&](auto result) { return gpufacts_tracker_gpu(tracker, result); }, repeats);
  show("C: reset", [&] { require(gpufacts_tracker_reset(tracker, "step")); });
  show("C: closing a tracker", [&] { gpufacts_tracker_close(tracker); });
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3) throw std::runtime_error("usage: library_calls SNAPSHOT REGIONS");
  time_cpp(words[1], std::stoi(words[2]));
  time_c(words[1], std::stoi(words[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
