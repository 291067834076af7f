#pragma once

#include "analysis/findings/case.hpp"

namespace gpufacts {

/// What the command's worker processes did while the GPU worked.
struct Workers {
  int count = 0;
  double cores_each = 0;
  double share_waiting_for_disk = 0;

  static Workers of(const Case& subject);
  [[nodiscard]] bool are_saturated() const;
  [[nodiscard]] bool wait_for_disk() const;
};

/// For a GPU that waits for a loader with such workers, or with none.
std::string loader_advice(const Case& subject, const Workers& workers);

}  // namespace gpufacts
