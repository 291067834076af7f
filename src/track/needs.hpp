#pragma once

#include "collect/request.hpp"

namespace gpufacts::track {

/// What a user of a sampler wants. The sampler reads what any of its users needs, and nothing else.
struct Needs {
  /// `never` for samples only on request.
  double interval_seconds = 0.5;
  FieldSet fields{};
  /// Read every ten seconds.
  FieldSet slow_fields{};
  bool instances = false;
  bool energy = false;
  bool throttling = false;
  bool xids = false;

  void add(const Needs& other);
  /// Widened, and with what the sampler itself needs.
  [[nodiscard]] Request request() const;
};

}  // namespace gpufacts::track
