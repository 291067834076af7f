#include "track/side_streams.hpp"

#include <algorithm>

namespace gpufacts::track {
namespace {

constexpr double looks_a_second = 1000;
/// So that a burst of regions, such as a program's first ones, is looked at whole.
constexpr double most_saved_seconds = 8;

}  // namespace

void SideStreams::add(CUstream_st* stream) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(used_, stream) + std::ranges::count(unused_, stream) > 0) return;
  unused_.push_back(stream);
  ++added_;
}

bool SideStreams::remove(CUstream_st* stream) {
  const std::lock_guard after_all_looks(looks_);
  const std::lock_guard lock(mutex_);
  return std::erase(used_, stream) + std::erase(unused_, stream) > 0;
}

std::uint64_t SideStreams::added() {
  const std::lock_guard lock(mutex_);
  return added_;
}

std::vector<CUstream_st*> SideStreams::used() {
  const std::lock_guard lock(mutex_);
  return used_;
}

std::vector<CUstream_st*> SideStreams::due(double time) {
  const std::lock_guard lock(mutex_);
  std::vector<CUstream_st*> streams = used_;
  if (paid_until_ > time) return streams;
  paid_until_ = std::max(paid_until_, time - most_saved_seconds) + static_cast<double>(unused_.size()) / looks_a_second;
  streams.insert(streams.end(), unused_.begin(), unused_.end());
  return streams;
}

void SideStreams::note_work_on(CUstream_st* stream) {
  const std::lock_guard lock(mutex_);
  if (std::erase(unused_, stream) > 0) used_.push_back(stream);
}

}  // namespace gpufacts::track
