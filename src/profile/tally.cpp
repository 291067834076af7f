#include "profile/tally.hpp"

#include <cmath>

namespace gpufacts::profile {
namespace {

/// A power of two, so that the edges are exact.
constexpr double slice_seconds = 0.125;

}  // namespace

void Times::add(const Times& other) {
  for (const auto part : {&Times::traced, &Times::host_waiting, &Times::only_copying, &Times::only_communicating,
                          &Times::untraced_stalled, &Times::untraced_working, &Times::idle_while_working}) {
    this->*part += other.*part;
  }
  for (const GapLength length : {brief, medium, stall}) idle.at(length) += other.idle.at(length);
}

void Tally::add(const Tally& other) {
  exact.add(other.exact);
  for (const auto& [doing, times] : other.sampled) sampled[doing].add(times);
  for (const auto& [kind, more] : other.kernels) {
    KernelSums& sums = kernels[kind];
    sums = {
        .count = sums.count + more.count, .seconds = sums.seconds + more.seconds, .blocks = sums.blocks + more.blocks};
  }
}

Tally& SlicedTally::at(double time) {
  const auto after = slices_.upper_bound(time);
  if (after != slices_.begin() && time < std::prev(after)->second.end) return std::prev(after)->second.tally;
  const double start = std::floor(time / slice_seconds) * slice_seconds;
  return slices_.emplace_hint(after, start, Slice{.end = start + slice_seconds, .tally = {}})->second.tally;
}

std::size_t SlicedTally::entry_count() const {
  std::size_t count = 0;
  for (const auto& [start, slice] : slices_) count += 2 + slice.tally.sampled.size() + slice.tally.kernels.size();
  return count;
}

void SlicedTally::thin_out() {
  const std::size_t goal = entry_count() * 2 / 3;
  for (bool has_tried = false; entry_count() > goal && slices_.size() > 1 && widest_share_ < 1e9; has_tried = true) {
    if (has_tried) widest_share_ *= 2;
    auto kept = slices_.begin();
    for (auto next = std::next(kept); next != slices_.end(); next = std::next(kept)) {
      if (next->second.end - kept->first > widest_share_ * std::max(kept->first, 1.0)) {
        kept = next;
        continue;
      }
      kept->second.end = next->second.end;
      kept->second.tally.add(next->second.tally);
      slices_.erase(next);
    }
  }
}

Tally SlicedTally::within(const TimeSpan& span) const {
  Tally sum;
  for (const auto& [start, slice] : slices_) {
    const double shorter = std::min(slice.end - start, span.seconds());
    if (span.overlap_with(start, slice.end) > shorter / 2) sum.add(slice.tally);
  }
  return sum;
}

}  // namespace gpufacts::profile
