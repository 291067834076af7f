#include "health/gather.hpp"

#include <thread>

#include "collect/collect.hpp"
#include "model/timestamp.hpp"

namespace gpufacts::health {

Evidence gather_evidence(Request request) {
  // NVML's start comes before the first reading, and takes some of this.
  constexpr double pause = 0.4;
  request.fields.add(judged_fields())
      .add({"cuda.index", "mig.profile"})
      .add(FieldSet::of(Scope::system))
      .add(FieldSet::of(Scope::other_device));
  const double start = steady_seconds();
  Evidence evidence{collect(request)};
  evidence.xids = read_logged_xids();
  if (evidence.snapshot.gpus.empty()) return evidence;

  std::this_thread::sleep_for(std::chrono::duration<double>(start + pause - steady_seconds()));
  evidence.seconds_between = steady_seconds() - start;
  request.fields = fields_read_twice;
  request.may_start_cuda = false;
  try {
    evidence.later = collect(request);
  } catch (const Error&) {
    // A chosen GPU has gone since; the rules that need two readings say so.
  }
  return evidence;
}

}  // namespace gpufacts::health
