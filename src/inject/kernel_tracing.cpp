#include "inject/kernel_tracing.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <thread>

namespace gpufacts::inject {
namespace {

using protocol::Line;
using protocol::Trouble;

// CUPTI gives a buffer back only when all its kernels have run. So that a crash loses little, each is sized to hold
// about this much of the GPU's time.
constexpr double nanoseconds_in_a_buffer = 1e8;
constexpr double smallest_buffer = 1024;
constexpr double largest_buffer = 32768;
constexpr std::size_t first_buffer = 4096;
/// Applied at each buffer, so that a thread which has stopped launching is soon forgotten.
constexpr double launcher_decay = 0.98;
constexpr double least_launches = 0.01;
constexpr double longest_hand_over_seconds = 2;

/// These stay on in a pause, and cost next to nothing. Switching off the last kind while another thread is inside a
/// launch makes CUPTI 13.0 lose that thread's kernels for good, or corrupt the heap.
constexpr std::array lasting_kinds{cupti::peer_copy, cupti::marker};

// CUPTI's callbacks take no argument of ours.
KernelTracing* the_tracing = nullptr;

std::string why_refused(int status) {
  switch (status) {
    case cupti::not_compatible:
    case cupti::not_initialized: return "it is not compatible with this driver";
    case cupti::virtual_gpu:
    case cupti::virtual_gpu_without_privileges: return "this virtual GPU does not allow it";
    case cupti::no_privileges: return "the driver allows only administrators to profile";
    case cupti::other_subscriber: return "another profiler is using it";
    case cupti::confidential_computing: return "confidential computing is on";
    case cupti::mining_card: return "mining cards do not allow it";
    case cupti::wsl: return "this version of WSL does not allow it";
    default: return "CUPTI status " + std::to_string(status);
  }
}

/// Empty if CUDA does not tell. Under MIG it is the whole GPU's.
std::string uuid_of(std::uint32_t device) {
  using Uuid = std::array<std::uint8_t, 16>;
  constexpr Function<Uuid*, int> DeviceGetUuid{"cuDeviceGetUuid"};
  const auto get_uuid = DeviceGetUuid.in(Library::if_loaded("libcuda.so.1"));
  Uuid bytes{};
  if (get_uuid == nullptr || get_uuid(&bytes, static_cast<int>(device)) != 0) return "";
  std::string text = "GPU";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    constexpr std::string_view digits = "0123456789abcdef";
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += {digits[bytes.at(i) / 16], digits[bytes.at(i) % 16]};
  }
  return text;
}

}  // namespace

KernelTracing::KernelTracing(const Library& cupti, Channel& channel)
    : cupti_(cupti), channel_(channel), buffer_size_(first_buffer) {
  the_tracing = this;
}

bool KernelTracing::start() {
  const auto has = [&](const auto&... functions) { return ((functions.in(cupti_) != nullptr) && ...); };
  if (!has(cupti::RegisterCallbacks, cupti::Enable, cupti::Disable, cupti::FlushAll, cupti::GetNextRecord,
           cupti::GetDropped, cupti::GetTimestamp)) {
    channel_.post_trouble(Trouble::no_cupti);
    return false;
  }
  const auto lend = [](std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
    *most_records = 0;
    the_tracing->lend_buffer(buffer, size);
  };
  const auto take = [](void*, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t valid_size) {
    the_tracing->take_buffer(buffer, valid_size);
  };
  int status = cupti::RegisterCallbacks.in(cupti_)(lend, take);
  if (status == cupti::success) status = enable(true);
  if (status != cupti::success) {
    channel_.post_trouble(Trouble::cupti_refused, cupti_.path() + ": " + why_refused(status));
    return false;
  }
  for (const cupti::Kind kind : lasting_kinds) cupti::Enable.in(cupti_)(kind);
  follow_clock();
  post_switch(true);
  return true;
}

int KernelTracing::enable(bool is_on) {
  const auto set = (is_on ? cupti::Enable : cupti::Disable).in(cupti_);
  if (const int status = set(cupti::concurrent_kernel); status != cupti::success) return status;
  for (const cupti::Kind kind : {cupti::copy, cupti::fill}) set(kind);
  waits_.switch_to(is_on);
  return cupti::success;
}

void KernelTracing::post_switch(bool is_on) {
  is_on_ = is_on;
  Lines lines;
  lines.add(Line::tracing, steady_nanoseconds(), is_on ? 1 : 0);
  channel_.post(lines);
}

void KernelTracing::switch_to(bool is_on) {
  const std::lock_guard calls(calls_mutex_);
  if (has_ended_ || is_on == is_on_) return;
  // What is called traced must be so throughout.
  if (!is_on) post_switch(false);
  if (enable(is_on) == cupti::success && is_on) post_switch(true);
}

// Buffers come from malloc, since a profiler that takes CUPTI from us may free those that are out.
void KernelTracing::lend_buffer(std::uint8_t** buffer, std::size_t* size) try {
  *buffer = nullptr;
  *size = 0;
  const std::lock_guard lock(mutex_);
  auto* memory = static_cast<std::uint8_t*>(std::malloc(buffer_size_));
  if (memory == nullptr) return;
  loans_[memory] = {.time = steady_nanoseconds(), .thread = pthread_self()};
  *buffer = memory;
  *size = buffer_size_;
} catch (const std::exception&) {
  // CUPTI counts what it then drops.
}

void KernelTracing::take_buffer(std::uint8_t* buffer, std::size_t valid_size) try {
  const std::lock_guard lock(mutex_);
  const auto loan = loans_.extract(buffer);
  if (!loan) return;
  RecordEncoder::Batch batch;
  const auto next_record = cupti::GetNextRecord.in(cupti_);
  for (cupti::Record* record = nullptr; next_record(buffer, valid_size, &record) == cupti::success;) {
    encoder_.add(*record, batch);
  }
  std::free(buffer);

  if (batch.kernels > 0) {
    const double fitting_size =
        static_cast<double>(valid_size) * nanoseconds_in_a_buffer / static_cast<double>(batch.kernel_nanoseconds);
    buffer_size_ = std::bit_floor(static_cast<std::size_t>(std::clamp(fitting_size, smallest_buffer, largest_buffer)));
    for (auto& [thread, launches] : launchers_) launches *= launcher_decay;
    std::erase_if(launchers_, [](const auto& launcher) { return launcher.second < least_launches; });
    launchers_[loan.mapped().thread] += static_cast<double>(batch.kernels);
  }
  channel_.post(batch.names);
  channel_.post_records(batch.records);
  // A buffer is one thread's, and a helper thread that only waits holds up no launch.
  if (launchers_.contains(loan.mapped().thread)) channel_.post_records(batch.waits);
} catch (const std::exception&) {
  // Out of memory, which must not end the program.
}

std::map<pthread_t, double> KernelTracing::launchers() const {
  const std::lock_guard lock(mutex_);
  return launchers_;
}

void KernelTracing::follow_clock() {
  constexpr std::int64_t longest_reading = 50'000;
  std::uint64_t theirs = 0;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::int64_t before = steady_nanoseconds();
    if (cupti::GetTimestamp.in(cupti_)(&theirs) != cupti::success) return;
    const std::int64_t after = steady_nanoseconds();
    if (after - before > longest_reading) continue;
    const std::lock_guard lock(mutex_);
    return encoder_.set_clock_shift(after - static_cast<std::int64_t>(theirs));
  }
}

std::optional<std::int64_t> KernelTracing::oldest_loan() const {
  const std::lock_guard lock(mutex_);
  if (loans_.empty()) return std::nullopt;
  return std::ranges::min_element(loans_, {}, [](const auto& loan) { return loan.second.time; })->second.time;
}

void KernelTracing::flush(std::uint32_t flags) {
  follow_clock();
  cupti::FlushAll.in(cupti_)(flags);
  Lines lines;
  std::size_t dropped = 0;
  cupti::GetDropped.in(cupti_)(nullptr, 0, &dropped);
  if (dropped > 0) lines.add(Line::dropped, static_cast<std::int64_t>(dropped));
  std::unique_lock lock(mutex_);
  const std::vector<std::uint32_t> devices = encoder_.take_new_devices();
  const bool has_seen_graphs = encoder_.has_seen_graphs();
  lock.unlock();
  if (has_seen_graphs && !has_ended_) waits_.allow_for_graphs();
  for (const std::uint32_t device : devices) lines.add(Line::device, device, uuid_of(device));
  channel_.post(lines);
}

void KernelTracing::deliver() {
  const std::lock_guard calls(calls_mutex_);
  const std::int64_t now = steady_nanoseconds();
  if (!has_ended_ && (is_on_ || oldest_loan())) flush(0);
  // No kernel starts before the buffer for its record was lent.
  const std::int64_t complete_until = has_ended_ ? now : std::min(now, oldest_loan().value_or(now));
  Lines lines;
  lines.add(Line::progress, now, complete_until);
  channel_.post_records(lines);
}

void KernelTracing::step_aside() {
  const std::lock_guard calls(calls_mutex_);
  if (std::exchange(has_ended_, true)) return;
  if (is_on_) {
    post_switch(false);
    enable(false);
  }
  for (const cupti::Kind kind : lasting_kinds) cupti::Disable.in(cupti_)(kind);
  // The next profiler would be given the buffers that are still out.
  const Deadline deadline = deadline_in(longest_hand_over_seconds);
  for (flush(0); oldest_loan() && Deadline::clock::now() < deadline; flush(0)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  flush(cupti::forced_flush);
  channel_.post_trouble(Trouble::stepped_aside);
}

void KernelTracing::abandon() {
  const std::lock_guard calls(calls_mutex_);
  if (std::exchange(has_ended_, true)) return;
  post_switch(false);
  channel_.post_trouble(Trouble::stepped_aside);
}

void KernelTracing::finish() {
  const std::unique_lock calls(calls_mutex_, std::chrono::system_clock::now() + std::chrono::seconds(1));
  if (!calls || std::exchange(has_ended_, true) || !oldest_loan()) return;
  flush(cupti::forced_flush);
  if (oldest_loan()) channel_.post_trouble(Trouble::collided);
}

}  // namespace gpufacts::inject
