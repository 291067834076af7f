#include "track/side_streams.hpp"

#include <algorithm>

namespace gpufacts::track {
namespace {

/// A loop that waits in each step would otherwise give every turn to the step's first region.
constexpr std::uint64_t most_regions_passed_over = 31;
constexpr double turns_of_a_stream_a_second = 1000;
/// So that a burst of regions, such as a program's first ones, is looked at whole.
constexpr double most_saved_seconds = 8;
constexpr std::size_t most_removed = 4096;

}  // namespace

void SideStreams::add(CUstream_st* stream, Use use, const nvidia::ProgramEvents::Access& access) {
  const std::lock_guard lock(mutex_);
  if (const auto known = std::ranges::find(entries_, stream, &Side::stream); known != entries_.end()) {
    if (use == Use::likely) known->is_dormant = false;
    return;
  }
  entries_.push_back({{stream, ++last_number_}, use == Use::unlikely});
  const auto earlier = removed_.extract(stream);
  const std::optional<std::uint64_t> id = earlier ? access.id_of(stream) : std::nullopt;
  if (!earlier || (id && earlier.mapped() && id != earlier.mapped())) ++count_;
}

std::optional<SideStreams::Side> SideStreams::remove(CUstream_st* stream, const nvidia::ProgramEvents::Access& access) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(entries_, stream, &Side::stream);
  if (found == entries_.end()) return std::nullopt;
  const Side side{found->stream, found->number};
  entries_.erase(found);
  if (removed_.size() == most_removed) removed_.clear();
  removed_[stream] = access.id_of(stream);
  return side;
}

std::uint64_t SideStreams::count() {
  const std::lock_guard lock(mutex_);
  return count_;
}

std::uint64_t SideStreams::last_number() {
  const std::lock_guard lock(mutex_);
  return last_number_;
}

bool SideStreams::take_turn_for_all(double time) {
  const std::lock_guard lock(mutex_);
  const std::ptrdiff_t dormant = std::ranges::count_if(entries_, &Entry::is_dormant);
  if (dormant == 0) return true;
  if (paid_until_ > time) {
    to_pass_over_ = turns_ % most_regions_passed_over;
    return false;
  }
  if (to_pass_over_ > 0) {
    --to_pass_over_;
    return false;
  }
  ++turns_;
  paid_until_ =
      std::max(paid_until_, time - most_saved_seconds) + static_cast<double>(dormant) / turns_of_a_stream_a_second;
  return true;
}

std::vector<SideStreams::Side> SideStreams::to_look_at(bool with_dormant) {
  const std::lock_guard lock(mutex_);
  std::vector<Side> sides;
  for (const Entry& entry : entries_) {
    if (with_dormant || !entry.is_dormant) sides.push_back({entry.stream, entry.number});
  }
  return sides;
}

void SideStreams::note_work_on(CUstream_st* stream) {
  const std::lock_guard lock(mutex_);
  std::ranges::find(entries_, stream, &Side::stream)->is_dormant = false;
}

}  // namespace gpufacts::track
