#include "bench/sm_log.hpp"

#include "base/statistics.hpp"

namespace gpufacts::bench {

bool SmLog::add(std::span<const BlockTally> blocks, std::uint64_t right_checksum) {
  bool all_right = true;
  for (const BlockTally& block : blocks) {
    if (block.checksum == right_checksum) continue;
    all_right = false;
    // A block that never ran has named no SM.
    if (block.cycles > 0) wrong_.insert(static_cast<unsigned>(block.sm));
  }
  add_times(blocks);
  return all_right;
}

void SmLog::add_times(std::span<const BlockTally> blocks) {
  std::map<std::uint64_t, int> blocks_on;
  std::vector<double> times;
  for (const BlockTally& block : blocks) {
    ++blocks_on[block.sm];
    times.push_back(static_cast<double>(block.nanoseconds));
  }
  const double usual = median(std::move(times)).value_or(0);
  for (const BlockTally& block : blocks) {
    // Two blocks on one SM slow each other, which is no fault of the SM.
    if (blocks_on[block.sm] > 1) continue;
    Times& sums = times_[static_cast<unsigned>(block.sm)];
    sums.own += static_cast<double>(block.nanoseconds);
    sums.usual += usual;
  }
}

SmFindings SmLog::findings() const {
  SmFindings found{.wrong = {wrong_.begin(), wrong_.end()}};
  for (const auto& [sm, times] : times_) {
    if (times.own > 0) found.paces[sm] = times.usual / times.own;
  }
  return found;
}

}  // namespace gpufacts::bench
