#include "nvidia/nvml.hpp"

#include <atomic>
#include <bit>
#include <mutex>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/reasons.hpp"
#include "os/files.hpp"
#include "os/per_process.hpp"

namespace gpufacts::nvml {
namespace {

std::atomic<bool> is_fast_start_enabled{false};

struct State {
  std::mutex mutex;
  Start start;
  std::atomic<unsigned> start_count{0};
};

// The toolkit's stub prints a banner on the host program's standard output, so it must be known without a call.
bool is_stub(const std::string& path) {
  constexpr std::size_t smallest_real_library = 512UL * 1024;
  if (file_size(path).value_or(smallest_real_library) >= smallest_real_library) return false;
  return contains(path, "/stubs/") || contains(read_file(path, smallest_real_library).value_or(""), "stub library");
}

void initialise(State& state) {
  if (!state.start.library.is_loaded()) {
    state.start.library = Library::load(nvml_file);
    state.start.is_stub = state.start.library.is_loaded() && is_stub(state.start.library.path());
    if (is_fast_start_enabled) state.start.library.prepare_static_data();
  }
  if (!state.start.is_stub) state.start.status = call(Init_v2);
  ++state.start_count;
}

}  // namespace

void enable_fast_start() { is_fast_start_enabled = true; }

Start start() {
  auto& state = per_process<State>();
  const std::lock_guard lock(state.mutex);
  if (!state.start.succeeded()) initialise(state);
  return state.start;
}

void restart() {
  auto& state = per_process<State>();
  const std::lock_guard lock(state.mutex);
  if (state.start.succeeded()) call(Shutdown);
  initialise(state);
}

unsigned start_count() { return per_process<State>().start_count; }

const Library& library() { return per_process<State>().start.library; }

Missing missing_for(int status) {
  switch (status) {
    // NVML says "invalid argument" for a sensor, counter or field that this GPU or driver does not have.
    case invalid_argument:
    case not_supported: return {Reason::not_supported};
    case deprecated: return withdrawn();
    case no_permission: return {Reason::no_permission};
    case blocked_by_system: return {Reason::no_permission, "the operating system blocks the GPU"};
    case not_found:
    case no_data: return {Reason::no_data};
    case not_ready: return {Reason::no_data, "the driver is not ready"};
    case uninitialized:
    case driver_not_loaded:
    case library_mismatch: return {Reason::no_driver};
    case timeout: return driver_gave_up();
    case function_not_found:
    case struct_version_mismatch: return {Reason::driver_too_old};
    case gpu_is_lost: return {Reason::gpu_lost};
    case reset_required: return needs_reset();
    case corrupted_inforom: return {Reason::driver_error, "the InfoROM is corrupt"};
    default: return {Reason::driver_error, formatted("NVML status {}", status)};
  }
}

Reading<double> decode(ValueType type, u64 bits) {
  switch (type) {
    case as_double: return std::bit_cast<double>(bits);
    case as_u32: return static_cast<std::uint32_t>(bits);
    case as_ulong: return static_cast<double>(static_cast<unsigned long>(bits));
    case as_u64: return static_cast<double>(bits);
    case as_i64: return static_cast<double>(static_cast<std::int64_t>(bits));
    case as_i32: return static_cast<std::int32_t>(bits);
    case as_u16: return static_cast<std::uint16_t>(bits);
  }
  return unsupported("the driver uses a number type that gpufacts does not know");
}

Reading<double> get_field(Handle device, FieldId id, unsigned scope) {
  FieldValue field{};
  field.id = id;
  field.scope = scope;
  if (const int status = call(DeviceGetFieldValues, device, 1, &field); status != success) return missing_for(status);
  if (field.status != success) return missing_for(field.status);
  return decode(field.type, field.bits);
}

bool driver_is_at_least(int major, int minor) {
  const std::string version = get_text(SystemGetDriverVersion).value_or("");
  const auto parts = split(version, '.');
  const auto number = [&](std::size_t at) { return at < parts.size() ? parse_integer(parts[at]).value_or(0) : 0; };
  return number(0) > major || (number(0) == major && number(1) >= minor);
}

}  // namespace gpufacts::nvml
