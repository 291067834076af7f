#include "events/write_queue.hpp"

#include <condition_variable>

#include "base/cause.hpp"
#include "base/format.hpp"
#include "base/shared.hpp"
#include "events/backlog.hpp"
#include "history/dropped.hpp"
#include "history/writer.hpp"
#include "os/threads.hpp"
#include "terminal/output.hpp"

namespace gpufacts::events {
namespace {

using namespace history;

/// Older ones become a gap: while writing fails, and while one write takes long.
constexpr std::size_t most_moments_after_a_failure = 10;
constexpr std::size_t most_moments_waiting = 60;
constexpr double seconds_to_finish = 5;

}  // namespace

class WriteQueue::State {
 public:
  State(std::string path, Retention retention, std::optional<WallTime> since)
      : path_(std::move(path)), retention_(retention), since_(since) {
    try {
      writer_.emplace(path_, retention_);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::bad_input)
        throw Error(error.code(), formatted("cannot record into {}: {}", path_, error.what()));
    }
    recall_failures();
  }

  [[nodiscard]] std::vector<EarlierFailure> earlier_failures() const { return earlier_failures_.copy(); }

  void add(Moment moment, const std::vector<Event>& events) {
    const std::lock_guard lock(mutex_);
    is_due_ |= schedule_.is_due_after(moment, events) || writes_each_second_;
    waiting_.add(std::move(moment));
    waiting_.keep_newest_moments(most_moments_waiting, "the disk was too slow");
    for (const Event& event : events) waiting_.add(event);
    if (is_due_) changed_.notify_all();
  }

  void finish(const std::vector<Event>& events) {
    std::unique_lock lock(mutex_);
    for (const Event& event : events) waiting_.add(event);
    is_due_ = should_finish_ = true;
    changed_.notify_all();
    changed_.wait_until(lock, deadline_in(seconds_to_finish), [&] { return has_finished_; });
  }

  void run() {
    std::unique_lock lock(mutex_);
    while (!has_finished_) {
      changed_.wait(lock, [&] { return is_due_; });
      is_due_ = false;
      const bool is_the_last = should_finish_;
      Backlog news = std::exchange(waiting_, {});
      lock.unlock();
      unwritten_.add(std::move(news));
      write(is_the_last);
      lock.lock();
      writes_each_second_ = !writer_ || failure_ || writer_->is_shrinking();
      has_finished_ = is_the_last;
    }
    changed_.notify_all();
  }

 private:
  void recall_failures() try {
    if (has_recalled_ || !writer_) return;
    earlier_failures_.update([found = writer_->earlier_failures(since_)](auto& shared) { shared = found; });
    has_recalled_ = true;
  } catch (const Error&) {
    // The write that follows tells why, and the next one tries again.
  }

  void tell_of_losses() {
    if (!writer_) return;
    for (const FileLoss& loss : writer_->take_losses()) {
      using Kind = FileLoss::Kind;
      if (loss.kind == Kind::truncated) tell_with_time(path_ + " was truncated, so a new history begins");
      if (loss.kind == Kind::moved) tell_with_time(path_ + " was removed or renamed, so a new history begins");
      if (loss.kind == Kind::replaced)
        tell_with_time(path_ + " was overwritten, so recording goes on in its new contents");
      if (!loss.has_cost_writes) continue;
      tell_with_time(formatted("the last writes to {} were only in its log; {}", path_,
                               loss.kept_log.empty() ? "that could not be kept" : advice_for_kept_log(loss.kept_log)));
    }
  }

  void write(bool is_the_last) {
    try {
      if (!writer_) writer_.emplace(path_, retention_);
      recall_failures();
      writer_->write(unwritten_.moments(), unwritten_.events());
      unwritten_ = {};
      writer_->sync();
      tell_of_losses();
      if (std::exchange(failure_, {})) tell_with_time(formatted("recording into {} again", path_));
      if (writer_->has_met_the_cap() && !std::exchange(has_told_of_the_cap_, true))
        tell_with_time(formatted("{} has reached its size cap, so the oldest data is removed early", path_));
      if (is_the_last) writer_->finish();
    } catch (const Damaged& error) {
      fail(error.what(), "; move it away, and serve will start a new one");
    } catch (const std::exception& error) {
      fail(cause_of(error));
    }
    tell_of_losses();
    if (is_the_last) writer_.reset();
  }

  void fail(const std::string& cause, std::string_view advice = {}) {
    unwritten_.keep_newest_moments(most_moments_after_a_failure, cause);
    if (std::exchange(failure_, cause) != cause)
      tell_with_time(formatted("cannot record into {}: {}{}", path_, cause, advice));
  }

  const std::string path_;
  const Retention retention_;
  const std::optional<WallTime> since_;
  Shared<std::vector<EarlierFailure>> earlier_failures_;

  // The thread's own.
  std::optional<Writer> writer_;
  Backlog unwritten_;
  std::optional<std::string> failure_;
  bool has_told_of_the_cap_ = false;
  bool has_recalled_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  Backlog waiting_;
  WriteSchedule schedule_;
  bool writes_each_second_ = false;
  bool is_due_ = false;
  bool should_finish_ = false;
  bool has_finished_ = false;
};

WriteQueue::WriteQueue(std::string path, Retention retention, std::optional<WallTime> since)
    : state_(std::make_shared<State>(std::move(path), retention, since)) {
  start_detached("history", [state = state_] { state->run(); });
}

std::vector<EarlierFailure> WriteQueue::earlier_failures() const { return state_->earlier_failures(); }

void WriteQueue::add(Moment moment, const std::vector<Event>& events) { state_->add(std::move(moment), events); }

void WriteQueue::finish(const std::vector<Event>& events) { state_->finish(events); }

}  // namespace gpufacts::events
