#include "cuda/ram.hpp"

#include "scenario.hpp"

namespace standin {
namespace {

constexpr std::uint64_t most_loose_words = 1U << 17U;

bool seems_to_hold(const void* host, const Run& run) {
  constexpr std::uint64_t stride = 4099;
  const auto* words = static_cast<const std::uint64_t*>(host);
  for (std::uint64_t i = 0; i < run.words; i += stride) {
    if (words[i] != run.word(i)) return false;
  }
  return words[run.words - 1] == run.word(run.words - 1);
}

}  // namespace

std::vector<Run> with_a_bit_flipped(const std::vector<Run>& runs, std::uint64_t word) {
  std::vector<Run> changed;
  for (const Run& run : runs) {
    if (word >= run.words) changed.push_back(run);
    if (word < run.words) {
      if (word > 0) changed.push_back({word, run.first, run.step});
      changed.push_back({1, run.word(word) ^ 0x100U});
      if (word + 1 < run.words) changed.push_back({run.words - word - 1, run.word(word + 1), run.step});
    }
    word -= run.words;
  }
  return changed;
}

std::vector<Run> runs_of(const void* host, std::size_t bytes) {
  if (bytes % 8 != 0) die("a copy of part of a word");
  const auto* words = static_cast<const std::uint64_t*>(host);
  std::vector<Run> runs;
  if (bytes / 8 <= most_loose_words) {
    for (std::size_t i = 0; i < bytes / 8; ++i) runs.push_back({1, words[i]});
  } else if (!seems_to_hold(host, runs.emplace_back(Run{bytes / 8, words[0], words[1] - words[0]}))) {
    die("a large copy of something that is no pattern");
  }
  return runs;
}

void write_out(const std::vector<Run>& runs, void* host) {
  // A copy that is repeated must not take longer than its link would.
  if (runs.size() == 1 && runs[0].words > most_loose_words && seems_to_hold(host, runs[0])) return;
  auto* words = static_cast<std::uint64_t*>(host);
  for (const Run run : runs) {
    for (std::uint64_t i = 0; i < run.words; ++i) *words++ = run.word(i);
  }
}

std::uint64_t Ram::allocate(std::size_t bytes) {
  bytes = (bytes + 255) / 256 * 256;
  std::uint64_t address = base_;
  for (const auto& [start, size] : allocations_) {
    if (address + bytes <= start) break;
    address = start + size;
  }
  allocations_[address] = bytes;
  runs_[address] = {bytes / 8, 0xEEEEEEEEEEEEEEEE};
  return address;
}

void Ram::release(std::uint64_t address) {
  if (!allocations_.contains(address)) die("freeing device memory that is not allocated");
  const auto [first, end] = isolate(address, allocations_[address]);
  runs_.erase(first, end);
  allocations_.erase(address);
}

std::size_t Ram::allocated() const {
  std::size_t sum = 0;
  for (const auto& [start, size] : allocations_) sum += size;
  return sum;
}

// Cuts the runs at both ends, and gives those between.
std::pair<Ram::Runs::iterator, Ram::Runs::iterator> Ram::isolate(std::uint64_t address, std::size_t bytes) {
  auto allocation = allocations_.upper_bound(address);
  if (allocation == allocations_.begin()) die("an address below all of this context's memory");
  --allocation;
  if (address + bytes > allocation->first + allocation->second) die("an access past the end of an allocation");
  if (address % 8 != 0 || bytes % 8 != 0) die("an access to part of a word");
  for (const std::uint64_t cut : {address, address + bytes}) {
    auto& [start, run] = *std::prev(runs_.upper_bound(cut));
    const std::uint64_t kept = (cut - start) / 8;
    if (kept == 0 || kept >= run.words) continue;
    runs_[cut] = {run.words - kept, run.word(kept), run.step};
    run.words = kept;
  }
  return {runs_.lower_bound(address), runs_.lower_bound(address + bytes)};
}

std::vector<Run> Ram::read(std::uint64_t address, std::size_t bytes) {
  std::vector<Run> runs;
  for (auto [next, end] = isolate(address, bytes); next != end; ++next) runs.push_back(next->second);
  return runs;
}

void Ram::write(std::uint64_t address, const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    const auto [first, end] = isolate(address, 8 * run.words);
    runs_.erase(first, end);
    runs_[address] = run;
    address += 8 * run.words;
  }
}

void Ram::add(std::uint64_t address, std::uint64_t amount) { isolate(address, 8).first->second.first += amount; }

}  // namespace standin
