#include "inject/wait_records.hpp"

#include <algorithm>

namespace gpufacts::inject {

WaitRecords::WaitRecords(const Library& cupti)
    : cupti_(cupti),
      uses_calls_(cupti::EnableRuntimeCall.in(cupti) != nullptr && Library::if_loaded("libc10_cuda.so").is_loaded()) {}

void WaitRecords::switch_to(bool is_on) {
  is_on_ = is_on;
  (is_on ? cupti::Enable : cupti::Disable).in(cupti_)(uses_calls_ ? cupti::runtime_call : cupti::synchronization);
  if (!is_on || !uses_calls_) return;
  // CUPTI 13.0 records no call that is switched on singly, so all are on, and the others go off singly.
  const auto set_call = cupti::EnableRuntimeCall.in(cupti_);
  for (std::uint32_t call = 1; call < cupti::most_calls; ++call) {
    if (std::ranges::count(cupti::copy_calls, call) + std::ranges::count(cupti::synchronizing_calls, call) == 0) {
      set_call(call, 0);
    }
  }
}

void WaitRecords::allow_for_graphs() {
  if (!uses_calls_) return;
  const bool was_on = is_on_;
  if (was_on) switch_to(false);
  uses_calls_ = false;
  if (was_on) switch_to(true);
}

}  // namespace gpufacts::inject
