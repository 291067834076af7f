#include <gpufacts/tracker.hpp>

#include <atomic>
#include <cmath>

#include "base/format.hpp"
#include "base/time.hpp"
#include "collect/request.hpp"
#include "nvidia/cuda.hpp"
#include "os/affinity.hpp"
#include "os/per_process.hpp"
#include "track/binding.hpp"
#include "track/ledger.hpp"

namespace gpufacts {

struct Region::Owner {
  const unsigned generation = fork_generation();
  std::function<void()> synchronize;
  std::shared_ptr<track::Ledger> ledger = std::make_shared<track::Ledger>();
};

namespace {

const TrackerOptions& checked(const TrackerOptions& options) {
  if (!(options.interval_seconds >= nvml::Gpm::shortest_interval && options.interval_seconds <= 1)) {
    throw Error(ErrorCode::bad_input, "the interval must be from 0.11 to 1 seconds");
  }
  checked_timeout(options.timeout_seconds);
  return options;
}

std::string index_as_id(int index) {
  if (index < 0) throw Error(ErrorCode::no_such_gpu, formatted("no GPU has the index {}", index));
  return std::to_string(index);
}

// Never destroyed, as a tracker may be a static of the host's.
const std::shared_ptr<const track::Sample>& silent_sample() {
  static const auto& sample =
      *new std::shared_ptr<const track::Sample>(new auto(track::Sample::absent(0, {Reason::timed_out})));
  return sample;
}

void add_means(Update& update, const track::Interval& interval) {
  using namespace track;
  update.energy = interval.energy();
  update.power_mean = interval.mean(power);
  update.gpu_utilization = interval.mean(gpu_utilization);
  update.memory_utilization = interval.mean(memory_utilization);
  update.sm_activity = interval.mean(sm_activity);
  update.tensor_activity = interval.mean(tensor_activity);
  update.memory_activity = interval.mean(memory_activity);
  update.pcie_rx = interval.mean(pcie_rx);
  update.pcie_tx = interval.mean(pcie_tx);
  update.throttled_seconds = interval.sum(throttled);
  update.throttle = interval.main_throttle();
}

void add_levels(Update& update, const Gpu& gpu, const track::Binding& binding) {
  update.sm_clock = gpu.number("clocks.current.sm");
  update.sm_clock_max = gpu.number("clocks.max.sm");
  update.power_limit = gpu.number("enforced.power.limit");
  update.temperature = gpu.number("temperature.gpu");
  update.temperature_slowdown = gpu.number("temperature.slowdown");
  update.fan = gpu.number("fan.speed");
  const Gpu& part = binding.part_of(gpu);
  update.memory_free = part.number("memory.free");
  update.memory_total = part.number("memory.total");
  update.memory_reserved = part.number("memory.reserved");
  if (update.memory_free || gpu.fault()) return;

  const auto device = cuda::current_device();
  const std::string ours = part.text("uuid").value_or("");
  if (!device || !ours.ends_with(cuda::get_uuid(*device).value_or("?"))) return;
  std::size_t free = 0;
  std::size_t total = 0;
  if (cuda::call(cuda::MemGetInfo_v2, &free, &total) != cuda::success) return;
  update.memory_free = static_cast<double>(free);
  update.memory_total = static_cast<double>(total);
}

}  // namespace

struct Tracker::State {
  /// All that belongs to one process. A forked child leaves its parent's untouched, since its locks may be held.
  struct Session {
    Session(const State& state, Session* parents)
        : inherited(parents),
          subscription(
              state.binding.index,
              {state.options.interval_seconds, state.binding.instance ? FieldSet{"mig.profile", "uuid"} : FieldSet{}},
              [ledger = regions->ledger](const auto& sample, const auto& history) { ledger->settle(sample, history); }),
          first(subscription.fresh(deadline_in(state.options.timeout_seconds))),
          last(first) {
      regions->synchronize = state.options.synchronize;
    }

    Session* inherited;  // keeps the parent's reachable, for leak checkers
    const std::shared_ptr<Region::Owner> regions = std::make_shared<Region::Owner>();
    const double began = steady_seconds();
    track::Subscription subscription;
    std::mutex mutex;
    std::shared_ptr<const track::Sample> first;
    std::shared_ptr<const track::Sample> last;
    std::array<Reading<double>, track::precision_count> peaks;
  };

  State(track::Binding gpu, TrackerOptions given) : binding(gpu), options(std::move(given)) { session(); }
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

  Reading<double> peak(Precision precision, bool driver_answers) {
    Session& ours = session();
    std::unique_lock lock(ours.mutex);
    Reading<double>& known = ours.peaks.at(static_cast<std::size_t>(precision));
    if (known || known.is(Reason::not_supported) || known.is(Reason::not_in_catalogue)) return known;
    if (!driver_answers) return Reason::timed_out;
    lock.unlock();
    Reading<double> found = track::peak_of(binding, precision, options.timeout_seconds);
    lock.lock();
    return known = std::move(found);
  }

  std::shared_ptr<const track::Sample> newest() {
    const auto sample = session().subscription.latest();
    return sample ? sample : silent_sample();
  }

  const track::Binding binding;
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

Update Tracker::update() {
  State::Session& session = state_->session();
  std::unique_lock lock(session.mutex);
  const auto newest = state_->newest();
  // Where the driver was stuck as the tracker began, the newest sample may be from long before.
  if (!session.first && newest != silent_sample() && newest->time >= session.began)
    session.first = session.last = newest;
  const auto first = session.first ? session.first : newest;
  const auto previous = session.last ? std::exchange(session.last, newest) : newest;
  lock.unlock();

  Update update;
  update.start = previous->time - first->time;
  update.end = newest->time - first->time;
  const track::Interval whole(*first, *newest);
  update.total = {whole.seconds(), whole.energy(), whole.sum(track::throttled), whole.sum(track::pcie_rx),
                  whole.sum(track::pcie_tx)};
  const track::Sample& silent = *silent_sample();
  const bool is_stale = track::is_stale(*newest, steady_seconds());
  add_means(update,
            is_stale && previous == newest ? track::Interval(silent, silent) : track::Interval(*previous, *newest));
  add_levels(update, is_stale ? silent.gpu : newest->gpu, state_->binding);
  return update;
}

Region Tracker::region(std::string_view name, Work work) {
  if (!(work.flops >= 0 && std::isfinite(work.flops)) ||
      static_cast<std::size_t>(work.precision) >= track::precision_count) {
    throw Error(ErrorCode::bad_input,
                "a region's work needs a finite number of FLOPs from 0 up, and a known precision");
  }
  const std::shared_ptr<Region::Owner>& owner = state_->session().regions;
  Region region;
  region.account_ = owner->ledger->open(name);
  region.work_ = work;
  if (owner->synchronize) owner->synchronize();
  region.owner_ = owner;
  region.start_ = steady_seconds();
  return region;
}

void Region::end() noexcept {
  const std::shared_ptr<Owner> owner = std::move(owner_);
  if (!owner || owner->generation != fork_generation()) return;
  try {
    if (owner->synchronize) owner->synchronize();
    owner->ledger->record(account_, start_, steady_seconds(), work_);
  } catch (...) {
    // A region whose end is unknown is left out.
  }
}

Region& Region::operator=(Region&& other) noexcept {
  if (this == &other) return *this;
  end();
  owner_ = std::move(other.owner_);
  account_ = other.account_;
  start_ = other.start_;
  work_ = other.work_;
  return *this;
}

Summary Tracker::summary(std::string_view name) {
  State::Session& session = state_->session();
  const track::Ledger& ledger = *session.regions->ledger;
  const auto end = ledger.waiting_until(name);
  const bool is_stuck = track::is_stale(*state_->newest(), steady_seconds());
  const bool is_covered =
      !end || session.subscription.covering(*end, deadline_in(is_stuck ? 0.1 : state_->options.timeout_seconds));
  return ledger.summary(name, [&](Precision precision) { return state_->peak(precision, is_covered && !is_stuck); },
                        {is_covered ? Reason::no_data : Reason::timed_out});
}

int Tracker::index() const { return static_cast<int>(state_->binding.index); }

Reading<std::string> Tracker::name() const { return state_->newest()->gpu.text("name"); }

Reading<double> Tracker::reserved_memory() const {
  return state_->binding.part_of(state_->newest()->gpu).number("memory.reserved");
}

Reading<std::vector<unsigned>> Tracker::pin_calling_thread() const {
  return state_->newest()->nearest_cpus.map(pin_calling_thread_to);
}

}  // namespace gpufacts
