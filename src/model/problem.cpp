#include "model/problem.hpp"

#include "base/text.hpp"

namespace gpufacts {
namespace {

std::string_view id_of(ProblemKind kind) {
  switch (kind) {
    case ProblemKind::nvml_missing: return "nvml_missing";
    case ProblemKind::nvml_stub: return "nvml_stub";
    case ProblemKind::driver_not_loaded: return "driver_not_loaded";
    case ProblemKind::driver_mismatch: return "driver_mismatch";
    case ProblemKind::devices_unreachable: return "devices_unreachable";
    case ProblemKind::nvml_failed: return "nvml_failed";
    case ProblemKind::driver_hung: return "driver_hung";
    case ProblemKind::cuda_missing: return "cuda_missing";
    case ProblemKind::cuda_stub: return "cuda_stub";
    case ProblemKind::cuda_failed: return "cuda_failed";
    case ProblemKind::cuda_hides_all: return "cuda_hides_all";
    case ProblemKind::outage: return "outage";
    case ProblemKind::not_traced: return "not_traced";
  }
  return "";
}

}  // namespace

Problem Problem::of(ProblemKind kind, std::string_view message, std::string_view advice) {
  return {std::string(id_of(kind)), valid_utf8(message), valid_utf8(advice)};
}

bool Problem::is(ProblemKind kind) const { return id == id_of(kind); }

std::optional<ErrorCode> Problem::error_code(bool gpus_found) const {
  if (is(ProblemKind::nvml_missing) && !gpus_found) return ErrorCode::library_missing;
  if (is(ProblemKind::nvml_stub) && !gpus_found) return ErrorCode::driver_not_loaded;
  if (is(ProblemKind::driver_not_loaded)) return ErrorCode::driver_not_loaded;
  if (is(ProblemKind::driver_mismatch)) return ErrorCode::driver_mismatch;
  if (is(ProblemKind::driver_hung)) return ErrorCode::gpu_lost;
  if (is(ProblemKind::devices_unreachable) || is(ProblemKind::nvml_failed)) return ErrorCode::failed;
  return std::nullopt;
}

}  // namespace gpufacts
