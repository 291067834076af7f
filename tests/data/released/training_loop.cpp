// Logs what each step of a training loop costs. Put your own step where the sleep is.
#include <chrono>
#include <cstdio>
#include <gpufacts/gpufacts.hpp>
#include <thread>

namespace {

void print(const char* label, const gpufacts::Reading<double>& reading, const char* unit) {
  if (reading) {
    std::printf("  %-12s %.1f %s\n", label, *reading, unit);
  } else {
    std::printf("  %-12s %s\n", label, reading.missing().text().c_str());
  }
}

}  // namespace

int main() try {
  // With CUDA, pass {.synchronize = [] { cudaDeviceSynchronize(); }}, so that a region holds its own kernels.
  gpufacts::Tracker tracker{0};
  for (int step = 1; step <= 20; ++step) {
    {
      const gpufacts::Region region = tracker.region("step", {.flops = 4e13});
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    if (step % 10 != 0) continue;
    const gpufacts::Update update = tracker.update();
    std::printf("step %d, from %.1f s to %.1f s\n", step, update.start, update.end);
    print("power", update.power_mean, "W");
    print("temperature", update.temperature, "C");
    print("SM activity", update.sm_activity, "%");
  }
  const gpufacts::Summary steps = tracker.summary("step");
  std::printf("each of %d steps\n", static_cast<int>(steps.count));
  print("energy", steps.energy_mean, "J");
  print("spread", steps.energy_spread, "%");
  print("MFU", steps.mfu, "%");
} catch (const gpufacts::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return static_cast<int>(error.code());
}
