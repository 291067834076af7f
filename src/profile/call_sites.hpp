#pragma once

#include <unordered_map>

#include "profile/definitions.hpp"

namespace gpufacts::profile {

/// A call's symbol, with those of the few launches before it on its thread. Steps repeat, so calls with one context
/// mostly come from one line with the same sizes, and what a few of them showed holds for all.
using ContextId = std::uint32_t;

struct Site {
  StackId stack = 0;
  std::uint32_t operator_id = 0;
  bool is_backward = false;
  auto operator<=>(const Site&) const = default;
};

struct SiteSums {
  double calls = 0;
  /// An operator may launch several kernels, and only its last counts here.
  double operator_calls = 0;
  double timed_calls = 0;
  double gpu_seconds = 0;

  void add(const SiteSums& other);
};
using Sites = std::map<Site, SiteSums>;

/// The contexts of a process's calls, and where each comes from.
class CallSites {
 public:
  struct Context {
    std::uint32_t symbol = 0;
    double count = 0;
    // Numbers of calls.
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t last_absence = 0;
    std::int64_t longest_absence = 0;
    double last_time = 0;
    double longest_absence_seconds = 0;

    double timed_calls = 0;
    double gpu_seconds = 0;
    bool is_labelled = false;
    /// The number of its latest site's line.
    std::int32_t line = 0;
    Sites sites{};
    /// The first few launch shapes of its kernel.
    std::vector<std::uint32_t> shapes{};
  };

  /// What the contexts that are expected to come again soon still need.
  struct Outlook {
    bool lacks_labels = false;
    /// The number of calls in which the rarest of them comes once.
    std::int64_t period = 0;
  };

  explicit CallSites(const Definitions& definitions) : definitions_(definitions) {}

  ContextId add_call(std::int64_t number, std::int64_t thread, std::uint32_t symbol, double time);
  /// At once, though its site counts only when its kernels have run.
  void note_label(ContextId context) { contexts_[context].is_labelled = true; }
  /// A new shape means new sizes, which want a label of their own.
  void note_shape(ContextId context, std::uint32_t shape, bool has_label);
  /// Beyond the limit, each context still gets its first site.
  void add_site(ContextId context, const Site& site, const SiteSums& sums, std::size_t most_sites);
  void add_time(ContextId context, double gpu_seconds);

  [[nodiscard]] const std::vector<Context>& contexts() const { return contexts_; }
  [[nodiscard]] double mean_seconds(ContextId context) const;
  [[nodiscard]] Outlook outlook() const;

 private:
  using History = std::array<std::uint16_t, 3>;

  const Definitions& definitions_;
  std::unordered_map<std::int64_t, History> histories_;  // by thread
  std::unordered_map<std::uint64_t, ContextId> ids_;
  std::vector<Context> contexts_;
  std::size_t site_count_ = 0;
  std::int64_t last_number_ = 0;
  double last_time_ = 0;
};

/// One kind of kernel that the calls of one context ran on one GPU.
struct WorkKey {
  ContextId context;
  std::uint32_t device;
  std::uint32_t kind;
  auto operator<=>(const WorkKey&) const = default;
};

/// The calls into the driver in some time, and the work of those that were timed.
struct CallTally {
  struct Calls {
    double count = 0;
    double timed = 0;
    double held_seconds = 0;
  };
  struct Work {
    double count = 0;
    double seconds = 0;
    double copied_bytes = 0;
    std::uint32_t shape = 0;
  };

  std::unordered_map<ContextId, Calls> calls;
  std::map<WorkKey, Work> work;

  void add(const WorkKey& key, const Work& more);
  void add(const CallTally& other);
  [[nodiscard]] std::size_t entry_count() const { return calls.size() + work.size(); }
};

}  // namespace gpufacts::profile
