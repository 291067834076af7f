#pragma once

#include "model/sample.hpp"

namespace gpufacts {

/// A part of a GPU's readings that can fail alone, or the GPU as a whole.
struct Source {
  std::string_view id;
  std::string_view label;
  bool operator==(const Source&) const = default;
};

inline constexpr Source whole_gpu{"gpu", "readings"};
inline constexpr Source process_list{"processes", "list of processes"};
inline constexpr Source xid_events{"xid", "Xid events"};

std::optional<Source> source_named(std::string_view id);

struct SourceState {
  Source source;
  std::optional<Missing> trouble;
};

/// The whole GPU; and unless that is faulty, each source that the sample has news of.
std::vector<SourceState> source_states(const Sample& sample);

/// All the time in which one source failed for one reason.
struct Outage {
  Source source;
  Missing why;
  double start = 0;  ///< Of the first spell, in seconds since the recording began.
  double seconds = 0;
  int spells = 1;

  [[nodiscard]] Problem as_problem(std::int64_t gpu_index) const;
};

}  // namespace gpufacts
