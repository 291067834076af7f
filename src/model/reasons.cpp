#include "model/reasons.hpp"

namespace gpufacts {

std::string_view to_string(Reason reason) noexcept {
  switch (reason) {
    case Reason::not_supported: return "not supported";
    case Reason::no_permission: return "no permission";
    case Reason::driver_too_old: return "driver too old";
    case Reason::gpu_lost: return "GPU lost";
    case Reason::timed_out: return "timed out";
    case Reason::implausible: return "implausible";
    case Reason::not_in_file: return "not in this file";
    case Reason::hidden_from_cuda: return "hidden from CUDA";
    case Reason::suspended: return "suspended";
    case Reason::no_driver: return "driver unavailable";
    case Reason::not_in_catalogue: return "not in the catalogue";
    case Reason::other_namespace: return "outside this PID namespace";
    case Reason::no_data: return "no data";
    case Reason::not_read: return "not read";
    case Reason::driver_error: return "driver error";
    case Reason::other: break;
  }
  return "unavailable";
}

std::string Missing::text() const {
  if (detail.empty()) return std::string(to_string(reason));
  if (reason == Reason::other) return detail;
  return std::string(to_string(reason)) + ": " + detail;
}

Missing parse_missing(std::string_view text) {
  for (auto number = 0; number < static_cast<int>(Reason::other); ++number) {
    const auto reason = static_cast<Reason>(number);
    const std::string_view words = to_string(reason);
    if (!text.starts_with(words)) continue;
    const std::string_view rest = text.substr(words.size());
    if (rest.empty()) return {reason};
    if (rest.size() > 2 && rest.starts_with(": ")) return {reason, std::string(rest.substr(2))};
  }
  return {Reason::other, std::string(text)};
}

}  // namespace gpufacts
