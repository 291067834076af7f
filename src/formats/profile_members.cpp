#include "formats/profile_members.hpp"

namespace gpufacts {

void check_frames(const Stacks& stacks, const JsonPart& part) {
  if (stacks.frames.empty()) part["frames"].refuse("must start with a blank frame");
  for (std::size_t id = 1; id < stacks.frames.size(); ++id) {
    if (stacks.frames[id].caller < id) continue;
    part["frames"].items()[id]["caller"].refuse("must be a frame that comes before it");
  }
}

std::string_view saved_id(KernelClass kind) { return kind <= KernelClass::other ? id_of(kind) : ""; }

std::string_view saved_id(IdleCause cause) { return cause <= IdleCause::tracing ? id_of(cause) : ""; }

std::string_view saved_id(Framework framework) {
  switch (framework) {
    case Framework::unknown: return "unknown";
    case Framework::pytorch: return "pytorch";
    case Framework::jax: return "jax";
    case Framework::cupy: return "cupy";
  }
  return "";
}

std::string_view saved_id(Transfer transfer) {
  switch (transfer) {
    case Transfer::none: return "none";
    case Transfer::to_device: return "to_device";
    case Transfer::to_host: return "to_host";
    case Transfer::within_device: return "within_device";
    case Transfer::between_devices: return "between_devices";
    case Transfer::fill: return "fill";
  }
  return "";
}

std::string_view saved_id(KernelTrait trait) {
  switch (trait) {
    case KernelTrait::none: return "none";
    case KernelTrait::fp32_lanes: return "fp32_lanes";
    case KernelTrait::tf32: return "tf32";
    case KernelTrait::fp64: return "fp64";
    case KernelTrait::misaligned: return "misaligned";
    case KernelTrait::single_operation: return "single_operation";
    case KernelTrait::softmax: return "softmax";
    case KernelTrait::channels_first: return "channels_first";
    case KernelTrait::pageable: return "pageable";
    case KernelTrait::pinned: return "pinned";
  }
  return "";
}

std::string_view saved_id(CallKind kind) {
  switch (kind) {
    case CallKind::launch: return "launch";
    case CallKind::graph_launch: return "graph_launch";
    case CallKind::copy: return "copy";
    case CallKind::wait: return "wait";
    case CallKind::allocation: return "allocation";
    case CallKind::other: return "other";
  }
  return "";
}

std::string_view saved_id(Origin origin) {
  switch (origin) {
    case Origin::own: return "own";
    case Origin::library: return "library";
    case Origin::framework: return "framework";
  }
  return "";
}

}  // namespace gpufacts
