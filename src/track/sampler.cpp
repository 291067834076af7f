#include "track/sampler.hpp"

#include <algorithm>
#include <condition_variable>

#include "base/format.hpp"
#include "os/per_process.hpp"
#include "os/threads.hpp"
#include "track/sources.hpp"

namespace gpufacts::track {

class Sampler {
 public:
  explicit Sampler(GpuId id) : id_(std::move(id)) {}

  std::uint64_t add(const Needs& needs, Listener listener) {
    const std::lock_guard lock(mutex_);
    // A thread that is stuck in the driver stays this GPU's one thread.
    if (!worker_) {
      worker_.emplace(
          formatted("sampler of GPU {} {}", id_.index, id_.uuid), hang_seconds,
          [this](Heartbeat& heartbeat) { run(heartbeat); }, name_of_samplers);
    }
    subscribers_[++last_id_] = {.needs = needs, .listener = std::make_shared<Listener>(std::move(listener))};
    plan();
    return last_id_;
  }

  Subscription::Ticket change(std::uint64_t id, const Needs& needs) {
    const std::lock_guard lock(mutex_);
    subscribers_.at(id).needs = needs;
    return plan();
  }

  void remove(std::uint64_t id) {
    std::unique_lock lock(mutex_);
    subscribers_.erase(id);
    plan();
    // Long enough to leave a working driver before the program exits, and no longer.
    changed_.wait_until(lock, deadline_in(0.1), [&] { return !worker_ || !subscribers_.empty(); });
  }

  bool is_hung() {
    const std::lock_guard lock(mutex_);
    return worker_->is_hung();
  }

  std::shared_ptr<const Sample> latest() {
    const std::lock_guard lock(mutex_);
    if (!worker_->is_hung()) return latest_;
    if (latest_) return std::make_shared<const Sample>(latest_->while_hung(steady_seconds()));
    const double since = std::min(worker_->heartbeat().last_beat(), steady_seconds());
    return std::make_shared<const Sample>(Sample::never_answered(id_, plan_->request.all_fields(), since));
  }

  Subscription::Ticket ask() {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
    return ++asked_;
  }

  std::shared_ptr<const Sample> wait_for(Subscription::Ticket ticket, Deadline deadline) {
    std::unique_lock lock(mutex_);
    return changed_.wait_until(lock, deadline, [&] { return answered_ >= ticket; }) ? latest_ : nullptr;
  }

 private:
  struct Subscriber {
    Needs needs;
    std::shared_ptr<Listener> listener;
  };
  /// What all subscribers want together.
  struct Plan {
    Needs needs{.interval_seconds = never};
    Request request;
    std::vector<std::shared_ptr<Listener>> listeners;
  };

  Subscription::Ticket plan() {
    auto plan = std::make_shared<Plan>();
    for (const auto& [id, subscriber] : subscribers_) {
      plan->needs.add(subscriber.needs);
      if (*subscriber.listener) plan->listeners.push_back(subscriber.listener);
    }
    plan->request = plan->needs.request();
    plan_ = std::move(plan);
    changed_.notify_all();
    return ++asked_;
  }

  void sample_and_publish(Sources& sources, std::unique_lock<std::mutex>& lock) {
    const Subscription::Ticket ticket = asked_;
    const std::shared_ptr<const Plan> plan = plan_;
    lock.unlock();
    const auto sample = std::make_shared<const Sample>(sources.take_sample(plan->needs, plan->request));
    const History history{.energy = sources.energy(), .throttling = sources.throttling()};
    for (const auto& listener : plan->listeners) (*listener)(sample, history);
    lock.lock();
    latest_ = sample;
    answered_ = ticket;
    next_sample_ = sample->clock + plan->needs.interval_seconds;
    changed_.notify_all();
  }

  void wait_for_a_change(std::unique_lock<std::mutex>& lock, Deadline due) {
    if (Deadline::clock::now() < due - lateness_of_a_wait) {
      changed_.wait_until(lock, due - lateness_of_a_wait);
      return;
    }
    lock.unlock();
    pause_until(due);
    lock.lock();
  }

  void sample_while_wanted(Sources& sources) {
    std::unique_lock lock(mutex_);
    while (!subscribers_.empty()) {
      const double now = steady_seconds();
      const double next_poll = sources.next_poll();
      const bool sample_is_due = asked_ > answered_ || now >= next_sample_;
      const bool poll_is_due = now >= next_poll;
      // Both get their turn. Where samples follow each other without a break, only a poll retries what has failed.
      if (sample_is_due) sample_and_publish(sources, lock);
      if (poll_is_due) {
        lock.unlock();
        sources.poll();
        lock.lock();
      }
      if (!sample_is_due && !poll_is_due) wait_for_a_change(lock, deadline_at(std::min(next_sample_, next_poll)));
    }
    // The next subscriber's sums begin from zero, and must not be held against these.
    latest_.reset();
  }

  /// Gives whether it has ended for want of subscribers.
  bool try_sampling(Sources& sources, Heartbeat& heartbeat) try {
    sample_while_wanted(sources);
    return true;
  } catch (const std::exception&) {
    // Out of memory, most likely. The host goes on, and sees a hung GPU until this passes.
    if (heartbeat.last_beat() == never) heartbeat.beat();
    pause_for(std::chrono::milliseconds(100));
    return false;
  }

  void run(Heartbeat& heartbeat) {
    std::unique_lock lock(mutex_);
    while (!subscribers_.empty()) {
      lock.unlock();
      {
        Sources sources(id_, heartbeat);
        while (!try_sampling(sources, heartbeat)) continue;
      }
      lock.lock();
    }
    worker_.reset();
    changed_.notify_all();
  }

  const GpuId id_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Worker> worker_;
  std::map<std::uint64_t, Subscriber> subscribers_;
  std::uint64_t last_id_ = 0;
  std::shared_ptr<const Plan> plan_;
  Subscription::Ticket asked_ = 0;
  Subscription::Ticket answered_ = 0;
  double next_sample_ = 0;
  std::shared_ptr<const Sample> latest_;
};

namespace {

// Samplers are never destroyed, since a stuck thread may come back at any time.
Sampler& sampler_of(const GpuId& id) {
  struct Samplers {
    std::mutex mutex;
    std::map<std::string, Sampler> by_name;
  };
  auto& samplers = per_process<Samplers>();
  const std::lock_guard lock(samplers.mutex);
  return samplers.by_name.try_emplace(id.uuid.empty() ? std::to_string(id.index) : id.uuid, id).first->second;
}

}  // namespace

Subscription::Subscription(const GpuId& gpu, const Needs& needs, Listener listener)
    : sampler_(sampler_of(gpu)), id_(sampler_.add(needs, std::move(listener))) {}

Subscription::~Subscription() { sampler_.remove(id_); }

std::shared_ptr<const Sample> Subscription::latest() const { return sampler_.latest(); }

bool Subscription::is_hung() const { return sampler_.is_hung(); }

Subscription::Ticket Subscription::ask() const { return sampler_.ask(); }

std::shared_ptr<const Sample> Subscription::wait_for(Ticket ticket, Deadline deadline) const {
  return sampler_.wait_for(ticket, deadline);
}

std::shared_ptr<const Sample> Subscription::covering(double time, Deadline deadline) const {
  constexpr double shortest_wait = 0.005;
  constexpr double longest_wait = 0.1;
  std::shared_ptr<const Sample> sample = fresh(deadline);
  while (sample && sample->energy.until < time) {
    const double next_reading = sample->energy.until + sample->energy.newest_quality().resolution;
    const double wait = std::clamp(next_reading - steady_seconds(), shortest_wait, longest_wait);
    pause_until(std::min(deadline, deadline_in(wait)));
    sample = Deadline::clock::now() < deadline ? fresh(deadline) : nullptr;
  }
  return sample;
}

Subscription::Ticket Subscription::change(const Needs& needs) { return sampler_.change(id_, needs); }

}  // namespace gpufacts::track
