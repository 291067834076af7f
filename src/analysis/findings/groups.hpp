#pragma once

#include <functional>

#include "analysis/findings/case.hpp"

// Parts of a trace that rules pick out.
namespace gpufacts::findings {

/// Real kernels reach about this share of their limit, so savings are based on it.
inline constexpr double attainable_share = 0.75;
/// No kernel is shorter than this.
inline constexpr double shortest_kernel_seconds = 3e-6;

inline const KernelKind& kernel_of(const OperatorUse& use) { return use.kernels.front().kind; }
/// "mm of 16384 x 768 x 50257 in bf16"
std::string operator_text(const OperatorUse& use);

/// Some operators, the largest first.
class Operators {
 public:
  Operators(const Case& subject, const std::function<bool(const OperatorUse&)>& belongs);

  [[nodiscard]] const std::vector<const OperatorUse*>& all() const { return all_; }
  [[nodiscard]] bool empty() const { return all_.empty(); }
  [[nodiscard]] const OperatorUse& largest() const { return *all_.front(); }
  [[nodiscard]] double sum(const std::function<double(const OperatorUse&)>& part) const;
  [[nodiscard]] double seconds() const { return sum(&OperatorUse::seconds); }
  /// Of all the time.
  [[nodiscard]] double share() const { return subject_.share_of(seconds()); }
  /// The innermost line with this share of their time under it, or else the largest's.
  [[nodiscard]] Place place(double least_share) const;
  /// For a fix that goes around all of them: the innermost such line of the user's own.
  [[nodiscard]] Place own_place() const;
  /// With their place and kernels. Nothing if it would save too little.
  [[nodiscard]] std::optional<Finding> finding(FindingId id, double saved_seconds, std::string evidence,
                                               std::string advice) const;

 private:
  const Case& subject_;
  std::vector<const OperatorUse*> all_;
};

/// All the idle time of one cause.
struct Waiting {
  double share = 0;
  /// The largest part that has a line. Null where no line has much of it.
  const IdleUse* largest = nullptr;

  Waiting(const Case& subject, IdleCause cause);
  [[nodiscard]] bool passes_through(const Case& subject, std::string_view function) const;
  /// The evidence reads "TITLE: the GPU was idle for 30% of the time." and then the details.
  [[nodiscard]] Finding finding(const Case& subject, FindingId id, std::string_view title, std::string_view details,
                                std::string advice) const;

 private:
  IdleCause cause_;
};

/// Whether it is JAX's own Python between the launches of operations that run one by one.
bool is_dispatching(const Case& subject, const IdleUse& use);
/// The sum of some part of the stacks that pass through a function whose name starts so.
double sum_under(const Case& subject, std::string_view function, double StackUse::*part);
double sum_in_optimizer(const Case& subject, double StackUse::*part);
/// The innermost line with this share of some part of all stacks under it.
Place common_place(const Case& subject, double StackUse::*part, double least_share);
/// The user's own line that led to it.
Place own_line_of(const Place& place);

}  // namespace gpufacts::findings
