#include "nvidia/read_cuda.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "nvidia/cuda.hpp"
#include "nvidia/diagnosis.hpp"
#include "nvidia/probe.hpp"

namespace gpufacts {
namespace {

std::string bit_names(int value, std::initializer_list<std::string_view> names) {
  auto mask = static_cast<unsigned>(value);
  std::vector<std::string> present;
  unsigned bit = 1;
  for (const std::string_view name : names) {
    if ((mask & bit) != 0) present.emplace_back(name);
    mask &= ~bit;
    bit <<= 1U;
  }
  if (mask != 0) present.push_back(formatted("unknown (0x{:X})", mask));
  return present.empty() ? "none" : join(present, ", ");
}

Reading<Value> decode(const Field& field, int raw) {
  const auto is = [&](GpuKey key) { return &field == &static_cast<const Field&>(key); };
  if (is("cuda.compute_mode"))
    return to_value(Names{"default", "exclusive thread", "prohibited", "exclusive process"}(raw));
  if (is("cuda.numa_config")) return to_value(Names{"none", "NUMA node"}(raw));
  if (is("cuda.gpu_direct_rdma_writes_ordering")) {
    constexpr int step = 100;
    return to_value(raw % step == 0 && raw <= 2 * step ? Names{"none", "owner", "all devices"}(raw / step)
                                                       : formatted("unknown ({})", raw));
  }
  if (is("cuda.gpu_direct_rdma_flush_writes_options")) return to_value(bit_names(raw, {"host", "memory operations"}));
  if (is("cuda.mempool_supported_handle_types")) {
    return to_value(bit_names(raw, {"POSIX file descriptor", "Win32", "Win32 KMT", "fabric"}));
  }
  if (is("cuda.mem_decompress_algorithm_mask")) return to_value(bit_names(raw, {"Deflate", "Snappy", "LZ4"}));
  if (field.unit == Unit::hertz) return to_value(raw * std::int64_t{1000});
  if (field.unit == Unit::hex4) return to_value(static_cast<unsigned>(raw));
  if (raw < 0) return Reason::not_supported;  // as for a NUMA id where there is none
  return to_value(raw);
}

Gpu read_device(int ordinal, cuda::Device device, const FieldSet& wanted) {
  Gpu gpu;
  gpu.set("cuda.index", ordinal);
  gpu.set("uuid", cuda::get_uuid(device).map([](const std::string& uuid) { return "GPU-" + uuid; }));
  std::array<char, 256> name{};
  const int status = cuda::call(cuda::DeviceGetName, name.data(), name.size(), device);
  gpu.set("name", status == cuda::success ? Reading<std::string>(nvml::text_in(name)) : cuda::missing_for(status));
  gpu.set("cuda.total_memory", cuda::get(cuda::DeviceTotalMem_v2, device));
  for (const Field& field : field_table) {
    if (field.cuda_attribute == 0 || !wanted.has(field)) continue;
    const Reading<int> raw = cuda::get(cuda::DeviceGetAttribute, field.cuda_attribute, device);
    gpu.put(field, raw.map([&](int value) { return decode(field, value); }));
  }
  return gpu;
}

std::string bare_uuid(const Gpu& gpu) {
  const std::string uuid = lower(gpu.text("uuid").value_or(""));
  return uuid.substr(std::min<std::size_t>(uuid.size(), std::string_view("GPU-").size()));
}

}  // namespace

void read_cuda(const FieldSet& wanted, Shared<CudaView>& result) {
  int count = 0;
  int status = cuda::call(cuda::Init, 0);
  if (status == cuda::success) status = cuda::call(cuda::DeviceGetCount, &count);
  const Reading<std::string> version = cuda::get(cuda::DriverGetVersion).map(cuda::version_text);
  const auto problem = diagnose_cuda(status);
  result.update([&](CudaView& view) {
    view.version = version;
    view.problem = problem;
  });

  std::vector<std::pair<int, cuda::Device>> devices;
  for (int ordinal = 0; status == cuda::success && ordinal < count; ++ordinal) {
    const Reading<cuda::Device> device = cuda::get(cuda::DeviceGet, ordinal);
    if (!device) continue;
    devices.emplace_back(ordinal, *device);
    Gpu gpu = read_device(ordinal, *device, wanted);
    result.update([&](CudaView& view) { view.devices.push_back(std::move(gpu)); });
  }
  for (const auto& from : devices) {
    for (const auto& to : devices) {
      if (from == to || !wanted.has(PairKey("cuda.a_to_b"))) continue;
      if (cuda::get(cuda::DeviceCanAccessPeer, from.second, to.second).value_or(0) == 0) continue;
      result.update([&](CudaView& view) { view.peer_access.emplace(from.first, to.first); });
    }
  }

  const bool started = status == cuda::success || status == cuda::no_device || status == cuda::invalid_device;
  const Missing absence =
      started ? Missing{Reason::hidden_from_cuda} : Missing{Reason::no_driver, "CUDA did not start"};
  result.update([&](CudaView& view) { view.absence = absence; });
}

Reading<std::string> cuda_runtime_version() { return cuda::runtime_version(); }

void CudaView::add_to(Gpu& gpu, const FieldSet& wanted) const {
  for (Gpu& instance : gpu.mig) add_to(instance, wanted);
  const std::string uuid = bare_uuid(gpu);
  const auto device = std::find_if(devices.begin(), devices.end(),
                                   [&](const Gpu& other) { return !uuid.empty() && bare_uuid(other) == uuid; });
  Missing why = absence;
  if (gpu.is_on("mig.mode.current") && why.reason == Reason::hidden_from_cuda) why.detail = "MIG is on";
  if (uuid.empty()) why = gpu["uuid"] ? Missing{Reason::no_data} : gpu["uuid"].missing();
  why = gpu.fault().value_or(why);
  for (const Field& field : field_table) {
    if (field.scope != Scope::gpu || !field.is(from_cuda) || !wanted.has(field)) continue;
    gpu.put(field, device != devices.end() ? device->get(field) : why);
  }
}

void CudaView::add_to(Pair& pair, const Gpu& a, const Gpu& b) const {
  const auto can_access = [&](const Gpu& from, const Gpu& to) {
    return combine(from.integer("cuda.index"), to.integer("cuda.index"), [&](auto first, auto second) -> Reading<bool> {
      if (absence.reason == Reason::timed_out) return absence;
      return peer_access.contains({first, second});
    });
  };
  pair.set("cuda.a_to_b", can_access(a, b));
  pair.set("cuda.b_to_a", can_access(b, a));
}

}  // namespace gpufacts
