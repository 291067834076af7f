#pragma once

#include "top/layout.hpp"

namespace gpufacts::top {

/// What is on the screen: the whole scene, or the host that the user has opened. Keys mean what they mean there.
class View {
 public:
  /// The scene must outlive it.
  View(const Scene& scene, const Choices& choices, int columns, int lines);

  [[nodiscard]] const Page& page() const { return frame_.page; }
  void press(char32_t key, Choices& choices);

 private:
  void lay_out(const Choices& choices);

  const Scene& scene_;
  int columns_;
  int lines_;
  std::optional<Scene> opened_;
  Frame frame_;
};

}  // namespace gpufacts::top
