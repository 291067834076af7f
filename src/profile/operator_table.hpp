#pragma once

#include "profile/process_trace.hpp"

namespace gpufacts::profile {

/// Spreads all calls in a span over their lines and operators. Each context's calls are counted, some of them were
/// timed, and some labelled:
///
///   a site's seconds = the context's calls x its mean seconds x the site's share of the labelled seconds
class OperatorTable {
 public:
  OperatorTable(const ProcessTrace& trace, std::uint32_t device, const Gpu& gpu, std::string why_no_stacks);

  /// Fills in the kernels, operators and driver calls, and the GPU's time of each stack. Only so many operators keep
  /// sizes of their own. Gives the number of launches.
  double fill(Phase& phase, std::size_t most_rows = 0) const;
  /// Of launches, copies and waits.
  [[nodiscard]] std::map<StackId, double> calls_by_stack(const TimeSpan& span) const;
  /// Of all kernels and copies.
  [[nodiscard]] double seconds_in(const TimeSpan& span) const;
  /// Where most of the context's time comes from.
  [[nodiscard]] StackId likeliest_stack(ContextId context) const;

 private:
  struct Rows;
  /// The work of one context's calls in a span.
  struct Estimate {
    /// By the kind of kernel.
    std::vector<std::pair<std::uint32_t, CallTally::Work>> timed_work{};
    bool was_timed_in_span = false;
    /// All calls over the timed ones.
    double scale = 0;
    double calls = 0;
    double seconds = 0;
  };

  /// For a span that covers only a part of its slices of time.
  [[nodiscard]] double scale_for(const TimeSpan& span) const;
  [[nodiscard]] const Sites& sites_of(ContextId context) const;
  [[nodiscard]] Estimate estimate(ContextId context, double calls, const CallTally& in_span) const;
  static void add_kernels(const Estimate& estimate, Rows& rows);
  void add_operators(ContextId context, const Estimate& estimate, Rows& rows) const;
  void add_calls(ContextId context, const CallTally::Calls& calls, Rows& rows) const;
  void describe(OperatorUse& use, const Site& site, double calls_worth_of_work, double copied_bytes) const;

  const ProcessTrace& trace_;
  const Definitions& definitions_;
  std::uint32_t device_;
  const Gpu& gpu_;
  std::string why_no_stacks_;
  CallTally all_time_;
  /// For a context that was never labelled or timed, those with its symbol stand in.
  std::map<std::uint32_t, Sites> sites_by_symbol_;
  std::map<std::uint32_t, ContextId> most_timed_by_symbol_;
  std::vector<Sites> sites_by_context_;
};

}  // namespace gpufacts::profile
