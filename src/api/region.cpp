#include "api/region.hpp"

#include <cmath>
#include <exception>

#include "os/thread_use.hpp"

namespace gpufacts {

struct Region::GpuStart {
  track::GpuTimer::Marks marks;
  CUstream_st* stream;
  ThreadUse thread = ThreadUse::of_calling_thread();
};

Region::Owner::Owner(const track::Binding& binding, const TrackerOptions& options)
    : synchronize(options.synchronize), peaks([binding, timeout = options.timeout_seconds](Precision precision) {
        return track::peak_of(binding, precision, timeout);
      }) {
  const bool is_on_host = options.timing == Timing::host || (options.timing == Timing::automatic && synchronize);
  if (!is_on_host) timer.emplace(binding.uuid(), options.timing, *ledger, known_peaks);
  // A wait covers every stream.
  if (synchronize && timer) timer->add_stream(nullptr);
}

Region::Owner::~Owner() {
  try {
    // Only `profile` still takes them.
    if (timer) timer->poll();
  } catch (const std::exception&) {
    // It then lacks the last few.
  }
}

Region Region::Owner::begin(std::shared_ptr<Owner> owner, std::string_view name, Work work, CUstream_st* stream) {
  stream = nvidia::by_its_usual_name(stream);
  Region region;
  region.set_work(work);
  if (work.flops > 0) owner->peaks.prepare(work.precision);
  region.account_ = owner->ledger->open(name);
  region.exceptions_at_start_ = std::uncaught_exceptions();
  if (owner->synchronize) owner->synchronize();
  if (owner->timer) region.gpu_start_ = std::make_shared<GpuStart>(GpuStart{owner->timer->mark_start(stream), stream});
  region.owner_ = std::move(owner);
  region.start_ = steady_seconds();
  return region;
}

void Region::set_work(Work work) {
  const auto is_amount = [](double number) { return number >= 0 && std::isfinite(number); };
  if (!is_amount(work.flops) || static_cast<std::size_t>(work.precision) >= track::precision_count) {
    throw Error(ErrorCode::bad_input,
                "a region's work needs a finite, non-negative number of FLOPs and a known precision");
  }
  if (!is_amount(work.items))
    throw Error(ErrorCode::bad_input, "a region's items must be a finite, non-negative number");
  work_ = work;
  if (owner_ && owner_->generation == fork_generation() && work.flops > 0) owner_->peaks.prepare(work.precision);
}

void Region::finish(bool has_failed) noexcept {
  const std::shared_ptr<Owner> owner = std::move(owner_);
  const std::shared_ptr<GpuStart> gpu_start = std::move(gpu_start_);
  if (!owner || owner->generation != fork_generation()) return;
  try {
    if (owner->synchronize) owner->synchronize();
    track::EndedRegion region{
        .account = account_, .start = start_, .end = steady_seconds(), .work = work_, .has_failed = has_failed};
    if (!owner->timer) return owner->ledger->record(region);
    region.has_slept = ThreadUse::of_calling_thread().has_mostly_slept(gpu_start->thread, region.seconds());
    owner->timer->mark_end(region, gpu_start->stream, std::move(gpu_start->marks));
  } catch (...) {
    owner->ledger->count_untimed(account_, {Reason::no_data});
  }
}

void Region::end() noexcept { finish(false); }

void Region::fail() noexcept { finish(true); }

Region::~Region() { finish(std::uncaught_exceptions() > exceptions_at_start_); }

Region& Region::operator=(Region&& other) noexcept {
  if (this == &other) return *this;
  end();
  owner_ = std::move(other.owner_);
  account_ = other.account_;
  start_ = other.start_;
  work_ = other.work_;
  exceptions_at_start_ = other.exceptions_at_start_;
  gpu_start_ = std::move(other.gpu_start_);
  return *this;
}

}  // namespace gpufacts
