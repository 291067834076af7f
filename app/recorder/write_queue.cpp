#include "recorder/write_queue.hpp"

#include <condition_variable>

#include "base/cause.hpp"
#include "base/format.hpp"
#include "history/writer.hpp"
#include "os/threads.hpp"
#include "terminal/output.hpp"

namespace gpufacts::recorder {
namespace {

using namespace history;

constexpr std::size_t moments_in_a_write = 5;
/// Older ones become a gap: while writing fails, and while one write takes long.
constexpr std::size_t most_moments_after_a_failure = 10;
constexpr std::size_t most_moments_waiting = 60;
constexpr std::size_t most_events_waiting = 2000;
constexpr double seconds_to_finish = 5;

}  // namespace

/// What is still to be written.
struct WriteQueue::Batch {
  std::vector<Moment> moments;
  std::vector<Event> events;

  /// True if it is the first news of something grave, after which the machine may not last.
  bool add(const Event& event) {
    const auto earlier = std::ranges::find_if(events, [&](const Event& other) { return event.is_version_of(other); });
    if (earlier != events.end()) {
      *earlier = event;
    } else if (events.size() < most_events_waiting) {
      events.push_back(event);
    }
    return event.severity != Severity::info && event.seconds.value_or(0) <= 1;
  }

  void keep_newest(std::size_t count, const std::string& gap_cause) {
    if (moments.size() <= count) return;
    const bool was_first = moments.front().is_first;
    moments.erase(moments.begin(), moments.end() - static_cast<std::ptrdiff_t>(count));
    moments.front().is_first = was_first;
    moments.front().gap_cause = gap_cause;
  }
};

class WriteQueue::State {
 public:
  State(std::string path, Retention retention) : path_(std::move(path)), retention_(retention) {
    try {
      writer_.emplace(path_, retention_);
    } catch (const Damaged&) {
      // That must not stop the metrics. The first write tells of it.
    } catch (const Error& error) {
      if (error.code() == ErrorCode::bad_input)
        throw Error(error.code(), formatted("cannot record into {}: {}", path_, error.what()));
    }
  }

  void add(Moment moment, const std::vector<Event>& events) {
    const std::lock_guard lock(mutex_);
    waiting_.moments.push_back(std::move(moment));
    waiting_.keep_newest(most_moments_waiting, "the disk was too slow");
    for (const Event& event : events) is_due_ |= waiting_.add(event);
    is_due_ |= waiting_.moments.size() >= moments_to_wait_for_;
    if (is_due_) changed_.notify_all();
  }

  void finish() {
    std::unique_lock lock(mutex_);
    is_due_ = should_finish_ = true;
    changed_.notify_all();
    changed_.wait_until(lock, deadline_in(seconds_to_finish), [&] { return has_finished_; });
  }

  void run() {
    name_calling_thread("history");
    std::unique_lock lock(mutex_);
    while (!has_finished_) {
      changed_.wait(lock, [&] { return is_due_; });
      is_due_ = false;
      const bool is_the_last = should_finish_;
      Batch news = std::exchange(waiting_, {});
      lock.unlock();
      write(std::move(news), is_the_last);
      lock.lock();
      moments_to_wait_for_ = failure_ ? 1 : moments_in_a_write;
      has_finished_ = is_the_last;
    }
    changed_.notify_all();
  }

 private:
  void write(Batch news, bool is_the_last) {
    std::ranges::move(news.moments, std::back_inserter(unwritten_.moments));
    for (const Event& event : news.events) unwritten_.add(event);
    bool is_stored = false;
    try {
      if (writer_ && writer_->has_lost_its_file()) {
        writer_->finish();  // its log must not pass to the next file of that name
        writer_.reset();
      }
      if (!writer_) writer_.emplace(path_, retention_);
      writer_->write(unwritten_.moments, unwritten_.events);
      unwritten_ = {};
      is_stored = true;
      writer_->sync();
      if (std::exchange(failure_, {})) tell_with_time(formatted("recording into {} again", path_));
      if (writer_->has_met_the_cap() && !std::exchange(has_told_of_the_cap_, true))
        tell_with_time(formatted("{} has reached its size cap, so the oldest data is removed early", path_));
      if (is_the_last) writer_->finish();
    } catch (const Damaged& error) {
      fail(error.what(), "; move it away, and serve will start a new one");
    } catch (const std::exception& error) {
      fail(cause_of(error));
    }
    // A writer whose checkpoint alone failed is sound, and a new one would need room on the disk.
    if (is_the_last || !is_stored) writer_.reset();
  }

  void fail(const std::string& cause, std::string_view advice = {}) {
    unwritten_.keep_newest(most_moments_after_a_failure, cause);
    if (std::exchange(failure_, cause) != cause)
      tell_with_time(formatted("cannot record into {}: {}{}", path_, cause, advice));
  }

  const std::string path_;
  const Retention retention_;

  // The thread's own.
  std::optional<Writer> writer_;
  Batch unwritten_;
  std::optional<std::string> failure_;
  bool has_told_of_the_cap_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  Batch waiting_;
  std::size_t moments_to_wait_for_ = 1;
  bool is_due_ = false;
  bool should_finish_ = false;
  bool has_finished_ = false;
};

WriteQueue::WriteQueue(std::string path, Retention retention)
    : state_(std::make_shared<State>(std::move(path), retention)) {
  start_detached([state = state_] { state->run(); });
}

void WriteQueue::add(Moment moment, const std::vector<Event>& events) { state_->add(std::move(moment), events); }

void WriteQueue::finish() { state_->finish(); }

}  // namespace gpufacts::recorder
