#include "profile/idle_time.hpp"

namespace gpufacts::profile {
namespace {

// The most that tracing was seen to cost a program which the host holds back: for each launch, and of all the time.
constexpr double most_seconds_for_a_launch = 10e-6;
constexpr double largest_share_of_tracing = 0.4;
/// With less untraced work than this, the windows must stand for it.
constexpr double least_untraced_seconds = 0.5;
/// Fewer stacks of a cause than this do not tell how idle the GPU is meanwhile.
constexpr double least_sampled_seconds = 0.1;
/// A slice is marked for a cause that left the GPU idle for this much of it.
constexpr double least_marked_share = 0.3;
constexpr std::size_t most_marks = 200;

/// Whether the GPU's gaps are this one's doing whatever their length.
bool holds_up_the_host(const Doing& doing) { return doing.cause && doing.cause != IdleCause::synchronizing; }

/// Seconds by the number of what the host was doing.
class Split {
 public:
  void add(std::uint32_t doing, double seconds) {
    if (seconds > 0) seconds_[doing] += seconds;
  }
  void add(const Split& other) {
    for (const auto& [doing, seconds] : other) add(doing, seconds);
  }
  [[nodiscard]] double total() const {
    double sum = 0;
    for (const auto& [doing, seconds] : seconds_) sum += seconds;
    return sum;
  }
  /// In the same proportions. Without any, it all goes to no stack.
  [[nodiscard]] Split scaled_to(double new_total) const {
    Split scaled;
    const double old_total = total();
    if (old_total == 0) scaled.add(0, new_total);
    for (const auto& [doing, seconds] : seconds_) scaled.add(doing, seconds * new_total / old_total);
    return scaled;
  }
  [[nodiscard]] std::map<std::uint32_t, double>::const_iterator begin() const { return seconds_.begin(); }
  [[nodiscard]] std::map<std::uint32_t, double>::const_iterator end() const { return seconds_.end(); }

 private:
  std::map<std::uint32_t, double> seconds_;
};

class Estimate {
 public:
  Estimate(const Tally& tally, const Names& names) : tally_(tally), exact_(tally.exact), names_(names) {
    for (const GapLength length : {brief, medium, stall}) {
      Split& unexplained = length == brief ? launching_ : length == medium ? host_work_ : stalls_;
      sort_in(sampled([&](const Times& times) { return times.idle.at(length); }).scaled_to(exact_.idle.at(length)),
              unexplained);
    }
    sort_in(sampled(&Times::only_copying).scaled_to(exact_.only_copying), copying_);
    sort_in(sampled(&Times::untraced_stalled).scaled_to(exact_.untraced_stalled), stalls_);
    if (exact_.untraced_working >= least_untraced_seconds) {
      add_untraced_work();
    } else {
      discount_tracing();
    }
    blame_waits();
  }

  [[nodiscard]] std::vector<IdleUse> uses() const {
    // The same line may have called several functions. It is named for the one with the most time.
    std::map<std::tuple<IdleCause, std::string, std::int64_t>, std::pair<IdleUse, double>> by_line;
    const auto add = [&](const Split& split, std::optional<IdleCause> given_cause) {
      for (const auto& [number, seconds] : split) {
        const Doing& doing = names_.doings()[number];
        const IdleCause cause = given_cause ? *given_cause : *doing.cause;
        auto& [use, most_seconds] = by_line[{cause, doing.place.file, doing.place.line}];
        if (seconds > most_seconds) use.place = names_.with_source(doing.place);
        most_seconds = std::max(most_seconds, seconds);
        use.cause = cause;
        use.seconds += seconds;
        use.share = use.seconds / exact_.measured();
      }
    };
    add(explained_, std::nullopt);
    add(synchronizing_, IdleCause::synchronizing);
    add(launching_, IdleCause::launching);
    add(host_work_, IdleCause::host_work);
    add(stalls_, IdleCause::host_work);
    add(tracing_, IdleCause::tracing);
    std::vector<IdleUse> uses;
    for (const auto& [line, entry] : by_line) uses.push_back(entry.first);
    std::ranges::stable_sort(uses, std::greater(), &IdleUse::seconds);
    return uses;
  }

 private:
  template <class Part>
  [[nodiscard]] Split sampled(Part part) const {
    Split split;
    for (const auto& [doing, times] : tally_.sampled) split.add(doing, std::invoke(part, times));
    return split;
  }

  void sort_in(const Split& split, Split& unexplained) {
    for (const auto& [doing, seconds] : split) {
      (holds_up_the_host(names_.doings()[doing]) ? explained_ : unexplained).add(doing, seconds);
    }
  }

  [[nodiscard]] double traced_working() const { return exact_.traced - exact_.idle[stall]; }

  /// The host may load a batch while the GPU still works on the last. The windows tell how often it does.
  [[nodiscard]] double idle_share_during(IdleCause cause) const {
    Times sum;
    for (const auto& [doing, times] : tally_.sampled) {
      if (names_.doings()[doing].cause == cause) sum.add(times);
    }
    return sum.traced < least_sampled_seconds ? 1 : (sum.all_idle() + sum.only_copying) / sum.traced;
  }

  // In a pause the GPU's readings give the idle time. Known causes take what their stacks account for. The rest is the
  // program's short gaps as they are without tracing, so it replaces those of the windows, and keeps only their lines.
  void add_untraced_work() {
    std::map<IdleCause, double> idle_shares;
    Split known;
    for (const auto& [number, times] : tally_.sampled) {
      const Doing& doing = names_.doings()[number];
      if (!holds_up_the_host(doing)) continue;
      if (!idle_shares.contains(*doing.cause)) idle_shares[*doing.cause] = idle_share_during(*doing.cause);
      known.add(number, times.untraced_working * idle_shares[*doing.cause]);
    }
    // The readings do not see copies.
    const double copy_rate = traced_working() > 0 ? copying_.total() / traced_working() : 0;
    const double idle = std::max(0.0, exact_.idle_while_working - copy_rate * exact_.untraced_working);
    const double known_seconds = std::min(known.total(), idle);
    const double traced_gaps = launching_.total() + host_work_.total();
    const double traced_rate = traced_working() > 0 ? traced_gaps / traced_working() : 0;
    const double rate = std::min(traced_rate, (idle - known_seconds) / exact_.untraced_working);

    // Tracing lengthens only the brief gaps, so it is they that shrink first.
    const double working = traced_working() + exact_.untraced_working;
    const double medium_rate = traced_gaps > 0 ? std::min(rate, host_work_.total() / traced_working()) : 0;
    host_work_ = host_work_.scaled_to(medium_rate * working);
    launching_ = launching_.scaled_to((rate - medium_rate) * working);

    // What the windows never showed: the edges of stalls, which the readings blur, or else something unknown.
    const double rest = idle - rate * exact_.untraced_working;
    const bool is_mostly_known = known_seconds >= rest / 2;
    if (known_seconds > 0) explained_.add(known.scaled_to(is_mostly_known ? rest : known_seconds));
    if (!is_mostly_known) unseen(rest - known_seconds);
  }

  /// Goes to the lines whose gaps were the longest, if it is small beside them.
  void unseen(double seconds) {
    Split& largest = stalls_.total() > host_work_.total() ? stalls_ : host_work_;
    Split& target = largest.total() > launching_.total() ? largest : launching_;
    target.total() >= 2 * seconds ? target.add(target.scaled_to(seconds)) : stalls_.add(0, seconds);
  }

  void discount_tracing() {
    double launches = 0;
    for (const auto& [kind, sums] : tally_.kernels) launches += static_cast<double>(sums.count);
    const double seconds = std::min(
        {launching_.total(), launches * most_seconds_for_a_launch, largest_share_of_tracing * traced_working()});
    launching_ = launching_.scaled_to(launching_.total() - seconds);
    tracing_.add(0, seconds);
  }

  // A host that did not wait for the GPU would use that time to launch ahead, and so close as much of the brief gaps.
  void blame_waits() {
    if (traced_working() <= 0) return;
    Split waits;
    for (const auto& [number, times] : tally_.sampled) {
      const Doing& doing = names_.doings()[number];
      if (!holds_up_the_host(doing)) waits.add(number, doing.cause ? times.traced : times.host_waiting);
    }
    const double traced_waits = tally_.sampled.empty() ? exact_.host_waiting : waits.total();
    const double all_waits = traced_waits * (traced_working() + exact_.untraced_working) / traced_working();
    const double seconds = std::min(launching_.total(), all_waits);
    launching_ = launching_.scaled_to(launching_.total() - seconds);
    synchronizing_ = waits.scaled_to(seconds);
  }

  const Tally& tally_;
  const Times& exact_;
  const Names& names_;
  Split explained_;  // by the cause that its stack shows
  Split launching_;
  Split synchronizing_;
  Split host_work_;
  Split stalls_;
  Split tracing_;
  Split copying_;  // which is no idle time
};

void add_mark(std::vector<TimeSpan>& marks, const TimeSpan& span, double smallest_gap) {
  if (marks.empty() || span.start - marks.back().end >= smallest_gap) return marks.push_back(span);
  marks.back().end = span.end;
}

}  // namespace

std::vector<IdleUse> idle_time_in(const Tally& tally, const Names& names) { return Estimate(tally, names).uses(); }

double copies_of_known_causes(const Tally& tally, const Names& names) {
  double all = 0;
  double known = 0;
  for (const auto& [number, times] : tally.sampled) {
    all += times.only_copying;
    if (holds_up_the_host(names.doings()[number])) known += times.only_copying;
  }
  return all > 0 ? tally.exact.only_copying * known / all : 0;
}

std::map<IdleCause, std::vector<TimeSpan>> stalls_in(const SlicedTally& tally, const TimeSpan& span,
                                                     const Names& names) {
  std::map<IdleCause, std::vector<TimeSpan>> marks;
  for (const auto& [start, slice] : tally.slices()) {
    if (span.overlap_with(start, slice.end) == 0) continue;
    std::map<IdleCause, double> seconds;
    for (const auto& [number, times] : slice.tally.sampled) {
      const Doing& doing = names.doings()[number];
      seconds[holds_up_the_host(doing) ? *doing.cause : IdleCause::host_work] +=
          times.idle[medium] + times.idle[stall] + times.only_copying + times.untraced_stalled +
          times.idle_while_working;
    }
    for (const auto& [cause, idle] : seconds) {
      if (idle < least_marked_share * (slice.end - start)) continue;
      add_mark(marks[cause], {start, slice.end}, span.seconds() / most_marks);
    }
  }
  return marks;
}

}  // namespace gpufacts::profile
