#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "track/sampler.hpp"

namespace gpufacts::track {

inline constexpr std::size_t precision_count = static_cast<std::size_t>(Precision::tensor_fp64) + 1;
using Peaks = std::function<Reading<double>(Precision)>;

/// Ended regions by name, in bounded memory. Each waits here until samples cover it, and then joins its name's sums.
class Ledger {
 public:
  static constexpr std::size_t most_names = 4096;
  static constexpr std::size_t no_account = ~std::size_t{0};

  /// no_account once there are too many names.
  std::size_t open(std::string_view name);
  void record(std::size_t account, double start, double end, Work work);
  void settle(const Sample& sample, const History& history);

  /// The end of the last region of that name that samples do not cover yet.
  [[nodiscard]] std::optional<double> waiting_until(std::string_view name) const;
  /// Of a region that still waits, the part beyond the last sample counts as unmeasured, for the reason given.
  [[nodiscard]] Summary summary(std::string_view name, const Peaks& peaks, const Missing& why_waiting) const;
  /// From the start of sampling up to a time.
  [[nodiscard]] Integral energy_until(double time) const;

 private:
  /// Regions so close together that one mean power serves them all.
  struct Batch {
    double start, end, count, seconds, squared_seconds;
    void absorb(const Batch& other);
  };
  struct Account {
    std::vector<Batch> waiting;
    std::uint64_t count = 0;
    double seconds = 0;
    Integral energy;
    Energy quality;  // the coarsest of its regions'
    Integral throttling;
    // Of the regions that were measured from end to end.
    double whole_count = 0;
    double mean_joules = 0;
    double squared_deviations = 0;
    std::array<double, precision_count> flops{};
    double working_seconds = 0;

    void settle(const Batch& batch, const History& history, const Energy& quality_now);
  };
  static void add_work(Summary& summary, const Account& account, const Peaks& peaks);

  mutable std::mutex mutex_;
  std::map<std::string, std::size_t, std::less<>> account_of_name_;
  std::deque<Account> accounts_;
  // As of the last sample. They are copies, since the sampler may hang with its own.
  Timeline energy_{0};
  Timeline throttling_{0};
  EnergyState energy_state_;
  Missing no_energy_{Reason::no_data};
  Missing no_throttling_{Reason::no_data};
};

}  // namespace gpufacts::track
