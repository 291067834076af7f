#pragma once

#include "os/end_process.hpp"
#include "top/scene.hpp"
#include "views/processes.hpp"

namespace gpufacts::top {

enum class Order { memory, gpu, pid, user, age, utilization, idle };
inline constexpr std::array order_names{"memory", "GPU", "PID", "user", "age", "util", "idle"};

/// Keys that are no character.
enum SpecialKey : char32_t {
  key_up = 0x110000,
  key_down,
  key_left,
  key_right,
  key_page_up,
  key_page_down,
  key_backspace,
  key_home,
  key_end
};

/// Which of the chosen processes a screen has room for, or which hosts it lists instead.
struct Window {
  std::size_t first = 0;
  std::size_t shown = 0;
  std::size_t hidden = 0;
  /// All of the list, in its order.
  std::optional<std::vector<std::string>> hosts{};
};

/// A selection stays on its process however the rows move, and never passes to another.
struct ProcessId {
  std::string host;
  std::int64_t gpu;
  Reading<Value> pid;
  Reading<Value> started;

  static ProcessId of(const ProcessRow& row);
  bool operator==(const ProcessId&) const = default;
};

/// The user has confirmed that this process is to end.
struct EndOrder {
  Process process;
  Force force;
};

/// The user wants a replay to go elsewhere in time.
struct Move {
  enum class To { later, earlier, next_event, previous_event, first, last, time_typed };
  To to;
  history::Second seconds = 0;
  std::string typed{};
};

/// What the user has chosen.
struct Choices {
  std::size_t gpu = 0;  ///< A place among the scene's GPUs, which may since have become fewer.
  /// In the list of hosts. It stays on its host however the rows move.
  std::string host{};
  bool has_opened_the_host = false;
  bool only_its_processes = false;
  Order order = Order::memory;
  std::string filter{};
  bool is_typing = false;
  std::size_t first_process = 0;
  std::optional<ProcessId> selected{};
  /// As it was when the user was asked whether to end it.
  std::optional<Process> in_question{};
  std::optional<EndOrder> end_order{};
  std::optional<Move> move{};
  /// While the user types a time to go to.
  std::optional<std::string> typed_time{};
  /// It stands in place of the keys until the next is pressed.
  std::optional<Line> message{};
  /// In a replay, the recorded seconds for each second of playing, each step and each column of a graph.
  double interval = 1;
  bool is_paused = false;
  bool shows_help = false;
  bool wants_to_quit = false;

  void press(char32_t key, const Scene& scene, const Window& window);
  /// Filtered and sorted.
  [[nodiscard]] std::vector<ProcessRow> processes_in(const Scene& scene) const;
  [[nodiscard]] std::optional<std::size_t> selected_among(const std::vector<ProcessRow>& rows) const;
  /// The first, until the user has chosen one of them.
  [[nodiscard]] std::size_t host_among(const std::vector<std::string>& hosts) const;

 private:
  void press_in_the_list_of_hosts(char32_t key, const Window& window);
  /// False for a key that does not mean the same in each view.
  bool press_in_any_view(char32_t key, const Scene& scene);
  void move_selection(bool is_down, const Scene& scene, const Window& window);
  void ask_whether_to_end(const Scene& scene);
  /// False for a key that means the same as in a live view.
  bool press_in_a_replay(char32_t key);
  void press_in_the_main_view(char32_t key, const Scene& scene, const Window& window);
};

}  // namespace gpufacts::top
