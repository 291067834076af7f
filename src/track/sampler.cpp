#include "track/sampler.hpp"

#include <pthread.h>

#include <algorithm>
#include <thread>

#include "base/time.hpp"
#include "os/fork_guard.hpp"
#include "os/per_process.hpp"
#include "os/threads.hpp"

namespace gpufacts::track {
namespace {

constexpr double longest_interval = 1;

Deadline at_steady_seconds(double seconds) {
  return Deadline(std::chrono::ceil<Deadline::duration>(std::chrono::duration<double>(seconds)));
}

Reading<nvml::Handle> open_gpu(unsigned index) {
  const nvml::Start start = nvml::start();
  if (!start.succeeded()) return Missing{Reason::no_driver};
  const Reading<nvml::Handle> device = nvml::get(nvml::DeviceGetHandleByIndex_v2, index);
  return device && *device == nullptr ? Missing{Reason::driver_error, "NVML gave no handle"} : device;
}

}  // namespace

class Sampler : public std::enable_shared_from_this<Sampler> {
 public:
  explicit Sampler(unsigned index) : index_(index) {}

  std::uint64_t add(const Needs& needs, Listener listener) {
    const std::lock_guard lock(mutex_);
    // A thread that is stuck in the driver stays this GPU's one thread.
    if (!is_running_) {
      start_detached([self = shared_from_this()] { self->run(); });
      is_running_ = true;
    }
    subscribers_[++last_id_] = {needs, std::make_shared<Listener>(std::move(listener))};
    ask();
    return last_id_;
  }

  void change(std::uint64_t id, const Needs& needs) {
    const std::lock_guard lock(mutex_);
    subscribers_.at(id).needs = needs;
    ask();
  }

  void remove(std::uint64_t id) {
    std::unique_lock lock(mutex_);
    subscribers_.erase(id);
    if (!subscribers_.empty()) return;
    changed_.notify_all();
    // Long enough to leave a working driver before the program exits, and no longer.
    changed_.wait_until(lock, deadline_in(0.1), [&] { return !is_running_ || !subscribers_.empty(); });
  }

  std::shared_ptr<const Sample> latest() {
    const std::lock_guard lock(mutex_);
    return latest_;
  }

  std::shared_ptr<const Sample> fresh(Deadline deadline) {
    std::unique_lock lock(mutex_);
    const std::uint64_t ticket = ask();
    return changed_.wait_until(lock, deadline, [&] { return answered_ >= ticket; }) ? latest_ : nullptr;
  }

 private:
  struct Subscriber {
    Needs needs;
    std::shared_ptr<Listener> listener;
  };

  std::uint64_t ask() {
    changed_.notify_all();
    return ++asked_;
  }

  [[nodiscard]] Needs all_needs() const {
    Needs all{longest_interval};
    for (const auto& [id, subscriber] : subscribers_) {
      all.interval = std::min(all.interval, subscriber.needs.interval);
      all.fields.add(subscriber.needs.fields);
      all.slow_fields.add(subscriber.needs.slow_fields);
      all.xids |= subscriber.needs.xids;
    }
    return all;
  }

  Sample take_sample(const Needs& needs) {
    const InDriver guard;
    if (!instruments_) {
      const Reading<nvml::Handle> device = open_gpu(index_);
      if (!device) return Sample::absent(index_, device.missing());
      instruments_.emplace(index_, *device);
    }
    return instruments_->take_sample(needs);
  }

  void sample_and_publish(std::unique_lock<std::mutex>& lock) {
    const std::uint64_t ticket = asked_;
    const Needs needs = all_needs();
    std::vector<std::shared_ptr<Listener>> listeners;
    for (const auto& [id, subscriber] : subscribers_) listeners.push_back(subscriber.listener);
    lock.unlock();
    const auto sample = std::make_shared<const Sample>(take_sample(needs));
    std::optional<Timeline> nothing;
    if (!instruments_) nothing.emplace(0).skip(sample->time);
    const History history =
        instruments_ ? History{instruments_->energy(), instruments_->throttling()} : History{*nothing, *nothing};
    for (const auto& listener : listeners) {
      if (*listener) (*listener)(*sample, history);
    }
    listeners.clear();
    lock.lock();
    latest_ = sample;
    answered_ = ticket;
    next_sample_ = sample->time + needs.interval;
    changed_.notify_all();
  }

  void step(std::unique_lock<std::mutex>& lock) {
    const double next_poll = instruments_ ? instruments_->next_poll() : next_sample_;
    const double now = steady_seconds();
    if (asked_ > answered_ || now >= next_sample_) {
      sample_and_publish(lock);
    } else if (now >= next_poll) {
      lock.unlock();
      const InDriver guard;
      instruments_->poll();
    } else {
      changed_.wait_until(lock, at_steady_seconds(std::min(next_sample_, next_poll)));
    }
  }

  void run() {
    pthread_setname_np(pthread_self(), "gpufacts");
    std::unique_lock lock(mutex_);
    while (!subscribers_.empty() || instruments_) {
      try {
        if (subscribers_.empty()) {
          // The next subscriber's sums begin from zero, and must not be held against these.
          latest_.reset();
          lock.unlock();
          const InDriver guard;
          instruments_.reset();
        } else {
          step(lock);
        }
      } catch (const std::exception&) {
        // Out of memory, most likely. The host goes on, and its samples grow stale until this passes.
        if (lock.owns_lock()) lock.unlock();
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
      }
      if (!lock.owns_lock()) lock.lock();
    }
    latest_.reset();
    is_running_ = false;
    changed_.notify_all();
  }

  const unsigned index_;
  std::optional<Instruments> instruments_;  // the thread's alone

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::uint64_t, Subscriber> subscribers_;
  std::uint64_t last_id_ = 0;
  bool is_running_ = false;
  std::uint64_t asked_ = 0;
  std::uint64_t answered_ = 0;
  double next_sample_ = 0;
  std::shared_ptr<const Sample> latest_;
};

namespace {

std::shared_ptr<Sampler> sampler_of(unsigned index) {
  struct Samplers {
    std::mutex mutex;
    std::map<unsigned, std::shared_ptr<Sampler>> by_index;
  };
  auto& samplers = per_process<Samplers>();
  const std::lock_guard lock(samplers.mutex);
  auto& sampler = samplers.by_index[index];
  if (!sampler) sampler = std::make_shared<Sampler>(index);
  return sampler;
}

}  // namespace

Subscription::Subscription(unsigned gpu_index, const Needs& needs, Listener listener)
    : sampler_(sampler_of(gpu_index)), id_(sampler_->add(needs, std::move(listener))) {}

Subscription::~Subscription() { sampler_->remove(id_); }

std::shared_ptr<const Sample> Subscription::latest() const { return sampler_->latest(); }

std::shared_ptr<const Sample> Subscription::fresh(Deadline deadline) const { return sampler_->fresh(deadline); }

std::shared_ptr<const Sample> Subscription::covering(double time, Deadline deadline) const {
  std::shared_ptr<const Sample> sample = fresh(deadline);
  while (sample && sample->energy_time < time) {
    // Until the driver's next reading is due.
    const double wait = sample->energy_time + sample->energy_quality.resolution - steady_seconds();
    std::this_thread::sleep_until(std::min(deadline, deadline_in(std::clamp(wait, 0.005, 0.1))));
    sample = Deadline::clock::now() < deadline ? fresh(deadline) : nullptr;
  }
  return sample;
}

void Subscription::change(const Needs& needs) { sampler_->change(id_, needs); }

bool is_stale(const Sample& sample, double now) { return now - sample.time > 3 * longest_interval; }

}  // namespace gpufacts::track
