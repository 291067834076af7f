#pragma once

#include "terminal/style.hpp"

namespace gpufacts {

/// One line on standard error that rewrites itself, where that is a terminal.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { replace(""); }

  /// False once a signal has asked to stop.
  bool operator()(std::string_view activity, double done);

 private:
  void replace(const std::string& text);

  Style style_;
  bool is_shown_;
};

}  // namespace gpufacts
