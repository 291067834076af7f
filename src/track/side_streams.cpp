#include "track/side_streams.hpp"

#include <algorithm>

namespace gpufacts::track {
namespace {

constexpr int looks_until_dormant = 16;
/// A program's own streams are fewer, and every region looks at them. A framework's pool is larger.
constexpr std::ptrdiff_t most_watched_dormant = 32;
/// A loop that waits in each step would otherwise give every turn to the step's first region.
constexpr std::uint64_t most_regions_passed_over = 31;
constexpr double turns_of_a_stream_a_second = 1000;
/// So that a burst of regions, such as a program's first ones, is looked at whole.
constexpr double most_saved_seconds = 8;
constexpr std::size_t most_removed = 4096;

}  // namespace

bool SideStreams::Entry::is_dormant() const { return !is_in_use && idle_looks >= looks_until_dormant; }

void SideStreams::add(CUstream_st* stream, const nvidia::ProgramEvents::Access& access) {
  const std::lock_guard lock(mutex_);
  if (const auto known = std::ranges::find(entries_, stream, &Side::stream); known != entries_.end()) {
    known->is_in_use = true;
    return;
  }
  entries_.push_back({{stream, ++last_number_}});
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

bool SideStreams::take_turn_for_all(double time) {
  const std::lock_guard lock(mutex_);
  const std::ptrdiff_t dormant = std::ranges::count_if(entries_, &Entry::is_dormant);
  if (dormant <= most_watched_dormant) return true;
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
  for (Entry& entry : entries_) {
    if (with_dormant || !entry.is_dormant()) sides.push_back({entry.stream, entry.number});
    entry.idle_looks = std::min(entry.idle_looks + 1, looks_until_dormant);
  }
  return sides;
}

void SideStreams::note_work_on(CUstream_st* stream) {
  const std::lock_guard lock(mutex_);
  std::ranges::find(entries_, stream, &Side::stream)->is_in_use = true;
}

}  // namespace gpufacts::track
