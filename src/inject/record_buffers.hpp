#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace gpufacts::inject {

/// The buffers that CUPTI fills with records. It borrows and returns them on any thread.
class RecordBuffers {
 public:
  using Buffer = std::span<std::uint8_t>;

  /// Empty if it is closed or memory has run out. CUPTI then counts what it drops.
  Buffer lend() noexcept;
  /// Takes the part that has records.
  void take_back(Buffer buffer) noexcept;

  /// Those that have come back since the last call. Each counts as lent until it is released.
  std::vector<Buffer> returned();
  void release(Buffer buffer, std::uint64_t kernel_nanoseconds);
  /// Lends no more, and frees none: a forced flush returns buffers with unfinished records, which CUPTI may yet finish.
  void close() { is_closed_ = true; }
  [[nodiscard]] bool is_closed() const { return is_closed_; }

  /// When it was lent, in steady nanoseconds.
  [[nodiscard]] std::optional<std::int64_t> oldest_loan() const;

 private:
  static constexpr std::size_t first_size = 4096;

  std::atomic<bool> is_closed_{false};
  mutable std::mutex mutex_;  // for the rest
  std::map<const std::uint8_t*, std::int64_t> loans_;
  std::vector<Buffer> returned_;
  std::size_t size_ = first_size;
};

}  // namespace gpufacts::inject
