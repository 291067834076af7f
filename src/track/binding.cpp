#include "track/binding.hpp"

#include "base/format.hpp"
#include "collect/collect.hpp"
#include "nvidia/cuda.hpp"

namespace gpufacts::track {
namespace {

Snapshot find_gpus(const std::string& id, double timeout_seconds) {
  Request request{FieldSet{"uuid"}};
  if (!id.empty()) request.selection = Selection(id);
  if (request.selection.names_instances()) request.fields.add({"mig.profile"});
  request.timeout_seconds = timeout_seconds;
  request.may_start_cuda = false;
  Snapshot snapshot = collect(request);
  throw_if_driver_is_down(snapshot);
  return snapshot;
}

Binding binding_of(const Gpu& gpu) {
  if (const auto fault = gpu.fault()) {
    const bool is_gone = fault->reason == Reason::gpu_lost || fault->reason == Reason::timed_out;
    throw Error(is_gone ? ErrorCode::gpu_lost : ErrorCode::failed,
                formatted("GPU {} cannot be tracked: {}", gpu.index(), fault->text()));
  }
  return {static_cast<unsigned>(gpu.index()), gpu.mig.empty() ? std::nullopt : std::optional(gpu.mig.front().index())};
}

Binding bind_by_cuda_uuid(cuda::Device device, double timeout_seconds) {
  const Reading<std::string> uuid = cuda::get_uuid(device);
  if (!uuid)
    throw Error(ErrorCode::failed,
                formatted("CUDA gives no UUID for its device ({}); pass an NVML index", uuid.missing().text()));
  try {
    return bind_to_id("GPU-" + *uuid, timeout_seconds);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_such_gpu) throw;
    return bind_to_id("MIG-" + *uuid, timeout_seconds);
  }
}

}  // namespace

const Gpu& Binding::part_of(const Gpu& gpu) const {
  for (const Gpu& candidate : gpu.mig) {
    if (candidate.index() == instance) return candidate;
  }
  return gpu;
}

Binding bind_to_id(const std::string& id, double timeout_seconds) {
  if (id.empty()) throw Error(ErrorCode::bad_input, "the GPU's id is empty");
  const Snapshot snapshot = find_gpus(id, timeout_seconds);
  if (snapshot.gpus.size() != 1)
    throw Error(ErrorCode::bad_input,
                formatted("a tracker measures one GPU, and \"{}\" names {}", id, snapshot.gpus.size()));
  return binding_of(snapshot.gpus.front());
}

Binding bind_to_cuda_device(int ordinal, double timeout_seconds) {
  if (!cuda::is_initialised()) {
    throw Error(ErrorCode::bad_input,
                "CUDA's numbers exist only once the program has initialised CUDA: do that first, or pass an NVML index "
                "or a UUID");
  }
  const Reading<cuda::Device> device = cuda::get(cuda::DeviceGet, ordinal);
  if (!device)
    throw Error(ErrorCode::no_such_gpu,
                formatted("CUDA has no device {}: it has {}", ordinal, cuda::get(cuda::DeviceGetCount).value_or(0)));
  return bind_by_cuda_uuid(*device, timeout_seconds);
}

Binding bind_to_current_device(double timeout_seconds) {
  if (const auto device = cuda::current_device()) return bind_by_cuda_uuid(*device, timeout_seconds);
  const Snapshot snapshot = find_gpus("", timeout_seconds);
  if (snapshot.gpus.empty()) throw Error(ErrorCode::no_such_gpu, "the driver reports no GPU");
  if (snapshot.gpus.size() == 1) return binding_of(snapshot.gpus.front());
  throw Error(
      ErrorCode::bad_input,
      formatted("there are {} GPUs and this thread has no CUDA context: pass an NVML index, a UUID or a CUDA ordinal",
                snapshot.gpus.size()));
}

Reading<double> peak_of(const Binding& binding, Precision precision, double timeout_seconds) {
  constexpr std::array<GpuKey, 9> peaks{"peak.fp32",        "peak.fp64",        "peak.tensor.fp16",
                                        "peak.tensor.bf16", "peak.tensor.tf32", "peak.tensor.fp8",
                                        "peak.tensor.int8", "peak.tensor.fp4",  "peak.tensor.fp64"};
  const GpuKey key = peaks.at(static_cast<std::size_t>(precision));
  Request request{FieldSet{key}, Selection(std::to_string(binding.index)), timeout_seconds};
  if (binding.instance) request.fields.add({"mig.profile"});
  request.may_start_cuda = cuda::is_initialised();
  try {
    const Snapshot snapshot = collect(request);
    if (snapshot.gpus.empty()) return Reason::no_driver;
    return binding.part_of(snapshot.gpus.front()).number(key);
  } catch (const Error& error) {
    return Missing{Reason::driver_error, error.what()};
  }
}

}  // namespace gpufacts::track
