#pragma once

#include "model/snapshot.hpp"

namespace gpufacts::top {

/// Since when processes have been idle, as a recorder knows that has watched for longer than `top`.
class EarlierIdleness {
 public:
  /// It knows nothing where that history cannot be read, or does not reach the present.
  explicit EarlierIdleness(const std::string& path);

  /// Lengthens the idle time of each process that has not been seen working since.
  void add_to(Gpu& gpu) const;

 private:
  struct Spell {
    double since;  ///< In steady seconds.
    bool began_with_work;
  };
  /// By the GPU's UUID, the PID and its start.
  std::map<std::tuple<std::string, std::int64_t, double>, Spell> spells_;
};

}  // namespace gpufacts::top
