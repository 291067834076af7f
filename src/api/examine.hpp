#pragma once

#include "analysis/health/check.hpp"
#include "analysis/health/evidence.hpp"
#include "bench/load_test.hpp"
#include "collect/request.hpp"

namespace gpufacts::health {

struct Options {
  /// Which GPUs, and how patiently. Its fields are read beside those that the rules need.
  Request request;
  Criteria criteria{};
  /// Without it, no context is created.
  std::optional<double> load_seconds{};
  bool even_if_busy = false;
  bool redacts = false;
};

struct Examination {
  Snapshot snapshot;
  std::vector<Check> checks;
  bench::LoadTest load{};
  /// Of a kernel log whose machine is not known.
  bool is_of_a_log = false;
};

std::vector<std::string_view> check_ids();
/// Of a list with commas. Throws on an item that is no check's id.
std::vector<std::string> check_ids_in(std::string_view list);

/// Reads this machine and judges it.
Examination examine(const Options& options, const bench::Watcher& watcher);
/// Judges what was saved of a machine.
Examination examine_saved(Snapshot snapshot, Reading<KernelLog> log, const Options& options);

}  // namespace gpufacts::health
