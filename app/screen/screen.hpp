#pragma once

#include <optional>

#include "terminal/style.hpp"

namespace gpufacts {

/// The whole terminal, until destruction. It is given back on suspend too.
class Screen {
 public:
  /// COLUMNS and LINES would outlast a resize. It changes the environment, so call it before any thread starts.
  static void forget_fixed_size();

  /// Throws where not even a plain terminal is known.
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  [[nodiscard]] int columns() const;
  [[nodiscard]] int lines() const;
  void show(const Page& page) const;
  /// Since the last call. Nothing once the terminal has gone.
  std::optional<std::u32string> pressed_keys();

 private:
  Style style_;
};

}  // namespace gpufacts
