#include <gpufacts/tracker.hpp>

#include <atomic>

#include "api/region.hpp"
#include "api/update.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "collect/request.hpp"
#include "nvidia/gpm.hpp"
#include "nvidia/program_cuda.hpp"
#include "os/affinity.hpp"
#include "track/binding.hpp"
#include "track/look_gate.hpp"

namespace gpufacts {

namespace {

const TrackerOptions& checked(const TrackerOptions& options) {
  if (!(options.interval_seconds >= nvidia::Gpm::shortest_interval && options.interval_seconds <= 1)) {
    throw Error(ErrorCode::bad_input, "the interval must be from 0.11 to 1 seconds");
  }
  checked_timeout(options.timeout_seconds);
  return options;
}

std::string index_as_id(int index) {
  if (index < 0) throw Error(ErrorCode::no_such_gpu, formatted("no GPU has the index {}", index));
  return std::to_string(index);
}

track::Needs needs_of(const track::Binding& binding, const TrackerOptions& options) {
  FieldSet fields = FieldSet::with(averaged).remove(FieldSet::with(expensive));
  fields.add({"temperature.gpu", "fan.speed", "memory.total", "memory.used", "memory.free", "memory.reserved"});
  if (options.timing != Timing::host && !options.synchronize) fields.add(track::UnseenWork::fields);
  return {.interval_seconds = options.interval_seconds,
          .fields = fields,
          .slow_fields = {"name", "clocks.max.sm", "temperature.slowdown"},
          .instances = binding.is_instance(),
          .energy = true,
          .throttling = true};
}

}  // namespace

struct Tracker::State {
  /// All that belongs to one process. A forked child leaves its parent's untouched, since its locks may be held.
  struct Session {
    Session(const State& state, Session* parents)
        : inherited(parents),
          regions(std::make_shared<Region::Owner>(*state.binding, state.options)),
          needs(parents != nullptr ? parents->needs : needs_of(*state.binding, state.options)),
          subscription(state.binding->gpu, needs,
                       [ledger = regions->ledger](const auto& sample, const auto& history) {
                         ledger->settle(*sample, history);
                       }),
          first(subscription.fresh(deadline_in(state.options.timeout_seconds))),
          last(first) {}

    Session* inherited;  // keeps the parent's reachable, for leak checkers
    const std::shared_ptr<Region::Owner> regions;
    const double began = steady_seconds();
    std::mutex mutex;
    track::Needs needs;
    FieldSet added_fields;
    track::Subscription subscription;
    std::shared_ptr<const Sample> first;
    std::shared_ptr<const Sample> last;
  };

  State(const track::Binding& gpu, TrackerOptions given)
      : binding(std::make_shared<track::Binding>(gpu)), options(std::move(given)) {
    session();
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (current.load()->regions->generation == fork_generation()) delete current.load();
  }

  Session& session() {
    Session* known = current.load(std::memory_order_acquire);
    if (known != nullptr && known->regions->generation == fork_generation()) return *known;
    auto fresh = std::make_unique<Session>(*this, known);
    return current.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
  }

  std::shared_ptr<const Sample> newest() {
    if (auto sample = session().subscription.latest()) return sample;
    return std::make_shared<Sample>(Sample::never_answered(binding->gpu, FieldSet::of(Scope::gpu), session().began));
  }

  const std::shared_ptr<const track::Binding> binding;
  const TrackerOptions options;
  std::atomic<Session*> current{nullptr};
};

Tracker::Tracker(const TrackerOptions& options)
    : state_(std::make_unique<State>(track::bind_to_current_device(checked(options).timeout_seconds), options)) {}

Tracker::Tracker(int nvml_index, const TrackerOptions& options) : Tracker(index_as_id(nvml_index), options) {}

Tracker::Tracker(std::string_view uuid, const TrackerOptions& options)
    : state_(std::make_unique<State>(track::bind_to_id(std::string(uuid), checked(options).timeout_seconds), options)) {
}

Tracker::Tracker(CudaDevice device, const TrackerOptions& options)
    : state_(std::make_unique<State>(track::bind_to_cuda_device(device.ordinal, checked(options).timeout_seconds),
                                     options)) {}

Tracker::Tracker(Tracker&& other) noexcept = default;
Tracker& Tracker::operator=(Tracker&& other) noexcept = default;
Tracker::~Tracker() = default;

void Tracker::add_fields(const std::vector<std::string>& names) {
  FieldSet fields;
  for (const std::string& name : names) {
    const Field& field = field_named(Scope::gpu, name);
    if (widened({.fields = FieldSet().add(field)}).fields.overlaps(FieldSet::with(from_cuda))) {
      throw Error(
          ErrorCode::bad_input,
          formatted("the field \"{}\" needs CUDA, which a tracker never initialises; read it from a snapshot", name));
    }
    fields.add(field);
  }
  State::Session& session = state_->session();
  std::unique_lock lock(session.mutex);
  session.added_fields.add(fields);
  session.needs.fields.add(fields);
  const track::Subscription::Ticket ticket = session.subscription.change(session.needs);
  lock.unlock();
  static_cast<void>(session.subscription.wait_for(ticket, deadline_in(state_->options.timeout_seconds)));
}

Update Tracker::update() {
  State::Session& session = state_->session();
  std::unique_lock lock(session.mutex);
  auto newest = state_->newest();
  // As a hang ends, the sampler's last sample is the one from before it until the next is ready.
  if (session.last && newest->clock < session.last->clock) newest = session.last;
  // Where the driver was stuck as the tracker began, the newest sample may be from long before.
  if (!session.first && newest->silent_seconds == 0 && newest->clock >= session.began)
    session.first = session.last = newest;
  Update::Samples samples{.first = newest, .previous = newest, .newest = newest, .binding = state_->binding};
  if (session.first) {
    samples.first = session.first;
    samples.previous = std::exchange(session.last, newest);
  }
  lock.unlock();
  if (samples.previous->silent_seconds > 0 && newest->silent_seconds == 0) {
    // The driver's ring has since told the energy of the hang, whose earlier part is not this update's.
    Sample previous = *samples.previous;
    previous.sums.energy = session.regions->ledger->energy_until(previous.clock);
    samples.previous = std::make_shared<const Sample>(std::move(previous));
  }
  return update_from(std::move(samples));
}

Region Tracker::region(std::string_view name, Work work, CUstream_st* stream) {
  return Region::Owner::begin(state_->session().regions, name, work, stream);
}

void Tracker::add_stream(CUstream_st* stream) {
  stream = nvidia::by_its_usual_name(stream);
  State::Session& session = state_->session();
  if (session.regions->timer) session.regions->timer->add_stream(stream);
  if (stream != nullptr) return;
  const std::lock_guard lock(session.mutex);
  session.needs.fields.remove(track::UnseenWork::fields).add(session.added_fields);
  session.subscription.change(session.needs);
}

void Tracker::add_spare_stream(CUstream_st* stream) {
  stream = nvidia::by_its_usual_name(stream);
  std::optional<track::GpuTimer>& timer = state_->session().regions->timer;
  if (timer && stream != nullptr) timer->add_stream(stream, track::SideStreams::Use::unlikely);
}

void pause_added_streams() { track::LookGate::of_this_process().pause(); }

void resume_added_streams() { track::LookGate::of_this_process().resume(); }

void Tracker::remove_stream(CUstream_st* stream) {
  std::optional<track::GpuTimer>& timer = state_->session().regions->timer;
  if (timer) timer->remove_stream(stream);
}

std::vector<Measurement> Tracker::take(std::string_view name) {
  State::Session& session = state_->session();
  Region::Owner& regions = *session.regions;
  if (regions.timer) regions.timer->poll();
  std::vector<Measurement> measurements = regions.ledger->take(name, regions.known_peaks);
  const std::lock_guard lock(session.mutex);
  for (Measurement& one : measurements) one.start -= session.first ? session.first->clock : session.began;
  return measurements;
}

void Tracker::reset(std::string_view name) { state_->session().regions->ledger->forget(name); }

Summary Tracker::summary(std::string_view name) {
  State::Session& session = state_->session();
  track::Ledger& ledger = *session.regions->ledger;
  std::optional<track::GpuTimer>& timer = session.regions->timer;
  const std::size_t unfinished =
      timer ? timer->wait_for(ledger.find(name), deadline_in(state_->options.timeout_seconds)) : 0;
  const std::optional<double> end_of_doubt = ledger.unseen_work_shown_by(name);
  if (timer && end_of_doubt) timer->look_at_streams();
  const std::optional<double> end = std::max(ledger.waiting_until(name), end_of_doubt);
  const bool is_stuck = session.subscription.is_hung();
  constexpr double patience_with_a_hung_gpu = 0.1;
  const double patience = is_stuck ? patience_with_a_hung_gpu : state_->options.timeout_seconds;
  const bool is_covered = !end || session.subscription.covering(*end, deadline_in(patience));
  const auto peak = [&](Precision precision) {
    return session.regions->peaks.wait_for(precision, is_covered && !is_stuck);
  };
  if (timer) timer->poll();
  ledger.sum_up(name);
  Summary summary = ledger.summary(name, peak, {is_covered ? Reason::no_data : Reason::timed_out});
  if (unfinished > 0 && summary.count == 0) {
    summary = track::empty_summary({Reason::timed_out, "the GPU has not reached the region's end"});
  }
  summary.untimed += unfinished;
  return summary;
}

int Tracker::index() const { return static_cast<int>(state_->newest()->gpu.index()); }

Reading<std::string> Tracker::name() const { return state_->newest()->gpu.text("name"); }

std::string Tracker::uuid() const { return state_->binding->uuid(); }

Reading<int> Tracker::cuda_device() const { return nvidia::cuda_ordinal_of(uuid()); }

Reading<double> Tracker::reserved_memory() const {
  return state_->binding->read(state_->newest()->gpu, GpuKey("memory.reserved")).map(as_number);
}

Reading<std::vector<unsigned>> Tracker::pin_calling_thread() const {
  return state_->newest()->gpu.text("affinity.cpus").map(numbers_in_ranges).map(pin_calling_thread_to);
}

}  // namespace gpufacts
