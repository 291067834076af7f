#include "inject/kernel_tracing.hpp"

#include <thread>

#include "inject/other_profilers.hpp"

namespace gpufacts::inject {
namespace {

using protocol::Mode;
using protocol::Trouble;

constexpr double longest_hand_over_seconds = 2;
constexpr double longest_finish_seconds = 1;
constexpr double seconds_for_an_attempt = 0.02;
constexpr std::chrono::milliseconds time_between_flushes{5};

// CUPTI's callbacks for buffers take no argument of ours.
KernelTracing* the_tracing = nullptr;

std::string why_refused(int status) {
  switch (status) {
    case cupti::invalid_device: return "it does not know this GPU";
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

/// The gate holds other threads back only after an attempt has failed, so several short ones beat a long one.
bool keep_trying(double seconds, const std::function<bool(Deadline)>& attempt) {
  const double end = steady_seconds() + seconds;
  while (!attempt(deadline_in(seconds_for_an_attempt))) {
    if (steady_seconds() > end) return false;
  }
  return true;
}

}  // namespace

KernelTracing::KernelTracing(const Library& cupti, Gate& gate, Channel& channel, Labeller& labeller)
    : cupti_(cupti), gate_(gate), channel_(channel), labeller_(labeller) {
  the_tracing = this;
}

// No gate is needed yet: the driver is still starting, and holds every other thread back.
int KernelTracing::claim_cupti(bool records_ranges) {
  const auto lend = [](std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
    const RecordBuffers::Buffer lent = the_tracing->buffers_.lend();
    *buffer = lent.data();
    *size = lent.size();
    *most_records = 0;
  };
  const auto take = [](void*, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t valid_size) {
    the_tracing->buffers_.take_back({buffer, valid_size});
  };
  int status = cupti::is_calling_us() ? cupti::other_subscriber : calls_.subscribe();
  if (status != cupti::success) return status;
  status = cupti::RegisterCallbacks.in(cupti_)(lend, take);
  if (status == cupti::success) status = calls_.start_following();
  if (status == cupti::success) status = enable(true);
  if (status != cupti::success) calls_.unsubscribe();
  // Ranges are recorded in pauses too.
  if (status == cupti::success && records_ranges) enable_(cupti::marker);
  return status;
}

bool KernelTracing::start(bool records_ranges) {
  const auto has = [&](const auto&... functions) { return ((functions.in(cupti_) != nullptr) && ...); };
  if (!has(cupti::RegisterCallbacks, cupti::Enable, cupti::Disable, cupti::FlushAll, cupti::GetNextRecord,
           cupti::GetDropped, cupti::GetTimestamp, cupti::Subscribe, cupti::Unsubscribe, cupti::EnableCallback,
           cupti::GetCallbackName)) {
    channel_.post_trouble(Trouble::no_cupti);
    return false;
  }
  if (const int status = claim_cupti(records_ranges); status != cupti::success) {
    channel_.post_trouble(Trouble::cupti_refused, cupti_.path() + ": " + why_refused(status));
    return false;
  }
  post_switch(Mode::labelling);
  const auto on_claim = [](bool is_subscribing) {
    the_tracing->step_aside(is_subscribing);
    the_tracing->channel_.post_trouble(Trouble::stepped_aside);
  };
  if (watch_for_other_profilers(cupti_, on_claim)) return true;
  step_aside(true);
  channel_.post_trouble(Trouble::cannot_step_aside);
  return false;
}

int KernelTracing::enable(bool is_on) {
  const auto set = is_on ? enable_ : disable_;
  if (const int status = set(cupti::concurrent_kernel); status != cupti::success) return status;
  for (const cupti::Kind kind : {cupti::copy, cupti::fill, cupti::peer_copy}) set(kind);
  return cupti::success;
}

void KernelTracing::post_switch(Mode mode) {
  mode_ = mode;
  labeller_.switch_to(mode == Mode::labelling);
  Lines lines;
  lines.begin("mode").add("time", steady_nanoseconds()).add("level", mode).end();
  channel_.post(lines);
}

bool KernelTracing::switch_to(Mode mode, Deadline deadline) {
  labeller_.watch_operators(!has_ended_ && mode == Mode::labelling);
  if (has_ended_ || mode == mode_) return true;
  const std::lock_guard lock(mutex_);
  if (has_ended_) return true;
  // Labelling is none of CUPTI's business, so it need not wait for the gate.
  if (is_timing() && (mode_ == Mode::labelling || mode == Mode::labelling)) post_switch(std::max(mode, Mode::timing));
  return mode == mode_ || gate_.run_closed(Gate::Without::any_call, deadline, [&] {
    if (enable(mode != Mode::counting) == cupti::success) post_switch(mode);
  });
}

void KernelTracing::follow_clock() {
  constexpr std::int64_t longest_reading = 50'000;
  const auto get_timestamp = cupti::GetTimestamp.in(cupti_);
  std::uint64_t theirs = 0;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::int64_t before = steady_nanoseconds();
    if (get_timestamp(&theirs) != cupti::success) return;
    const std::int64_t after = steady_nanoseconds();
    if (after - before <= longest_reading) return encoder_.set_clock_shift(after - static_cast<std::int64_t>(theirs));
  }
}

void KernelTracing::post_returned_buffers() {
  follow_clock();
  const auto next_record = cupti::GetNextRecord.in(cupti_);
  const std::vector<RecordBuffers::Buffer> returned = buffers_.returned();
  // Their records name the calls that launched them.
  log_.post();
  std::size_t untimed = 0;
  for (const RecordBuffers::Buffer buffer : returned) {
    RecordEncoder::Batch batch;
    for (cupti::Record* record = nullptr; next_record(buffer.data(), buffer.size(), &record) == cupti::success;) {
      encoder_.add(*record, batch);
    }
    channel_.post(batch.names);
    channel_.post_records(batch.records);
    untimed += batch.untimed;
    buffers_.release(buffer, batch.kernel_nanoseconds);
  }
  Lines lines;
  std::size_t dropped = 0;
  cupti::GetDropped.in(cupti_)(nullptr, 0, &dropped);
  // What the last flush cuts short comes after the end of the trace.
  if (dropped + untimed > 0 && !buffers_.is_closed()) lines.begin("dropped").add("count", dropped + untimed).end();
  for (const std::uint32_t device : encoder_.take_new_devices()) {
    lines.begin("device").add("id", device).end_with(uuid_of(device));
  }
  channel_.post(lines);
}

// Full buffers come back by themselves, so there is something to post even where no flush is safe.
bool KernelTracing::flush(std::uint32_t flags, Deadline deadline) {
  if (flags == cupti::forced_flush) buffers_.close();
  const bool has_flushed = gate_.run_closed(Gate::Without::work, deadline, [&] { flush_all_(flags); });
  post_returned_buffers();
  return has_flushed;
}

bool KernelTracing::deliver(Deadline deadline) {
  const std::int64_t now = steady_nanoseconds();
  const std::lock_guard lock(mutex_);
  const bool has_records = !has_ended_ && (is_timing() || buffers_.oldest_loan());
  if (!has_records) log_.post();
  const bool has_flushed = !has_records || flush(0, deadline);
  // No kernel starts before the buffer for its record was lent.
  const std::int64_t complete_until = std::min(now, buffers_.oldest_loan().value_or(now));
  Lines lines;
  lines.begin("progress").add("time", now).add("lag", has_ended_ && !is_timing() ? 0 : now - complete_until).end();
  channel_.post_records(lines);
  return has_flushed;
}

void KernelTracing::step_aside(bool switches_off) {
  if (has_ended_.exchange(true)) return;
  const std::lock_guard lock(mutex_);
  if (is_timing()) post_switch(Mode::counting);
  const auto switch_off = [&] {
    enable(false);
    disable_(cupti::marker);
  };
  if (switches_off) {
    keep_trying(longest_hand_over_seconds,
                [&](Deadline deadline) { return gate_.run_closed(Gate::Without::any_call, deadline, switch_off); });
  }
  // The next profiler would be given the buffers that are still out.
  keep_trying(longest_hand_over_seconds, [&](Deadline deadline) {
    flush(0, deadline);
    std::this_thread::sleep_for(time_between_flushes);
    return !buffers_.oldest_loan();
  });
  keep_trying(longest_hand_over_seconds, [&](Deadline deadline) { return flush(cupti::forced_flush, deadline); });
  calls_.unsubscribe();
  gate_.remove();
}

void KernelTracing::finish() {
  if (has_ended_.exchange(true)) return;
  const std::unique_lock lock(mutex_, deadline_in(longest_finish_seconds));
  labeller_.switch_to(false);
  if (!lock) return;
  log_.post();
  if (!buffers_.oldest_loan()) return;
  const bool has_flushed =
      keep_trying(longest_finish_seconds, [&](Deadline deadline) { return flush(cupti::forced_flush, deadline); });
  // Only a second copy of CUPTI can have taken buffers without our noticing.
  if (has_flushed && buffers_.oldest_loan()) channel_.post_trouble(Trouble::collided);
}

}  // namespace gpufacts::inject
