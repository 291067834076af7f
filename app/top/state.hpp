#pragma once

#include <deque>

#include "model/sample.hpp"

namespace gpufacts::top {

inline constexpr auto graphed_fields =
    std::to_array<GpuKey>({"activity.sm", "activity.tensor", "activity.memory", "power.draw", "utilization.gpu",
                           "memory.used", "temperature.gpu", "clocks.current.sm", "pcie.rx"});
using GraphPoint = std::array<std::optional<double>, graphed_fields.size()>;

/// What must be read anew for each refresh.
FieldSet shown_fields();

/// What there is to show.
struct Scene {
  System system;
  std::vector<LiveGpu> gpus{};
  std::vector<std::deque<GraphPoint>> histories{};  ///< For each GPU, oldest first.

  void advance(std::vector<LiveGpu> newest);
};

enum class Order { memory, gpu, pid, user, age };
inline constexpr std::array order_names{"memory", "GPU", "PID", "user", "age"};

/// Keys that are no character.
enum SpecialKey : char32_t { key_up = 0x110000, key_down, key_page_up, key_page_down, key_backspace };

/// How many of the chosen processes a screen has room for, and how many not.
struct ProcessWindow {
  std::size_t shown = 0;
  std::size_t hidden = 0;
};

/// What the user has chosen.
struct Choices {
  std::size_t gpu = 0;
  bool only_its_processes = false;
  Order order = Order::memory;
  std::string filter{};
  bool is_typing = false;
  std::size_t first_process = 0;
  double interval = 1;
  bool is_paused = false;
  bool shows_help = false;
  bool wants_to_quit = false;

  void press(char32_t key, const Scene& scene, ProcessWindow window);
};

}  // namespace gpufacts::top
