#include <cstdint>
#include <cstdlib>

#include "analysis/health/rules.hpp"
#include "exercise.hpp"
#include "formats/snapshot_file.hpp"
#include "views/check.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gpufacts;
  try {
    KernelLog log = parse_kernel_log(in_small_parts({reinterpret_cast<const char*>(data), size}), {});
    fold(log.events);
    check_view(health::judge_log_alone(log, {}), true, 80);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_input) std::abort();
  }
  return 0;
}
