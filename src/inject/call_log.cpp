#include "inject/call_log.hpp"

#include <utility>

namespace gpufacts::inject {
namespace {

/// Calls share a record for this long, which is how exactly their times are known.
constexpr std::int64_t longest_record_nanoseconds = 500'000;
/// Seconds of the fastest launches. More can wait only if our own thread is stuck.
constexpr std::size_t most_waiting_calls = 250'000;
constexpr std::size_t most_remembered_calls = 100'000;

constexpr double launcher_decay = 0.9;
constexpr double least_launches = 0.01;

clockid_t own_cpu_clock() {
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return clock;
}

}  // namespace

std::uint32_t CallLog::symbol_of(const Call& call) {
  const void* handle = call.handle != nullptr ? call.handle : call.function;
  if (const auto known = symbols_by_handle_.find(handle); known != symbols_by_handle_.end()) return known->second;
  const std::string_view kernel = call.kind == CallKind::launch && call.kernel != nullptr ? call.kernel : "";
  const Ids::Id id = symbols_.of(kernel.empty() ? hash_of(handle) : std::hash<std::string_view>()(kernel));
  if (id.is_new) {
    Lines lines;
    lines.begin("symbol").add("id", id.number).add("kind", call.kind).add_word("function", call.function);
    lines.end_with(kernel);
    channel_.post(lines);
  }
  if (symbols_by_handle_.size() == 2 * std::size_t{protocol::most_ids}) symbols_by_handle_.clear();
  return symbols_by_handle_[handle] = id.number;
}

std::int64_t CallLog::add(const Call& call) {
  const std::lock_guard lock(mutex_);
  if (entries_.size() == most_waiting_calls) entries_.clear();
  entries_.push_back({.start = call.start,
                      .end = call.end,
                      .thread = pthread_self(),
                      .cpu_clock = own_cpu_clock(),
                      .symbol = symbol_of(call),
                      .correlation = call.correlation,
                      .kind = call.kind});
  return ++count_;
}

void CallLog::forget_handles() {
  const std::lock_guard lock(mutex_);
  symbols_by_handle_.clear();
}

std::map<pthread_t, CallLog::Launcher> CallLog::launchers() const {
  const std::lock_guard lock(launchers_mutex_);
  return launchers_;
}

void CallLog::count_launchers(const std::vector<Entry>& entries) {
  const auto is_launch = [](const Entry& entry) { return entry.kind <= CallKind::graph_launch; };
  if (std::ranges::none_of(entries, is_launch)) return;
  const std::lock_guard lock(launchers_mutex_);
  for (auto& [thread, launcher] : launchers_) launcher.launches *= launcher_decay;
  std::erase_if(launchers_, [](const auto& launcher) { return launcher.second.launches < least_launches; });
  for (const Entry& entry : entries) {
    if (!is_launch(entry)) continue;
    Launcher& launcher = launchers_[entry.thread];
    launcher = {.launches = launcher.launches + 1, .cpu_clock = entry.cpu_clock};
  }
}

void CallLog::remember(const Entry& entry, std::int64_t number) {
  if (entry.kind > CallKind::copy) return;
  numbers_[entry.correlation] = number;
  remembered_.push_back(entry.correlation);
  if (remembered_.size() <= most_remembered_calls) return;
  numbers_.erase(remembered_.front());
  remembered_.pop_front();
}

void CallLog::post() {
  // Two lists take turns, since fresh memory would cost the program's thread a page fault for every few calls.
  std::vector<Entry>& entries = posted_entries_;
  entries.clear();
  std::unique_lock lock(mutex_);
  entries.swap(entries_);
  std::int64_t number = count_ - std::ssize(entries) + 1;
  lock.unlock();

  count_launchers(entries);
  Lines lines;
  std::vector<std::uint32_t> symbols;
  for (auto entry = entries.begin(); entry != entries.end(); ++entry, ++number) {
    remember(*entry, number);
    const Entry& first = *(entry - std::ssize(symbols));
    symbols.push_back(entry->symbol);
    const std::int64_t held = entry->end - entry->start;
    const auto next = entry + 1;
    const bool goes_on = held < shortest_hold_nanoseconds && next != entries.end() && next->thread == first.thread &&
                         next->start - first.start < longest_record_nanoseconds;
    if (goes_on) continue;
    lines.begin("calls").add("time", first.start).add("span", entry->end - first.start).add("thread", first.thread);
    lines.add("first", number + 1 - std::ssize(symbols)).add_list("symbols", symbols);
    if (held >= shortest_hold_nanoseconds) lines.add("held", held);
    lines.end();
    symbols.clear();
  }
  channel_.post_records(lines);
}

std::int64_t CallLog::number_of(std::uint32_t correlation) const {
  const auto found = numbers_.find(correlation);
  return found != numbers_.end() ? found->second : 0;
}

}  // namespace gpufacts::inject
