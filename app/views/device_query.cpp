#include "views/device_query.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

// Each {name} stands for a field; a filter after a colon says how it is written.
constexpr std::string_view device_report = R"(Device {cuda.index}: "{name}"
  CUDA Driver Version / Runtime Version          {versions}
  CUDA Capability Major/Minor version number:    {cuda.compute_capability_major}.{cuda.compute_capability_minor}
  Total amount of global memory:                 {cuda.total_memory:MiB} MBytes ({cuda.total_memory} bytes)
  ({cuda.multiprocessor_count:000}) Multiprocessors, ({cores.per_sm:000}) CUDA Cores/MP:    {cores.cuda} CUDA Cores
  GPU Max Clock rate:                            {cuda.clock_rate:MHz} MHz ({cuda.clock_rate:GHz} GHz)
  Memory Clock rate:                             {cuda.memory_clock_rate:MHz} Mhz
  Memory Bus Width:                              {cuda.global_memory_bus_width}-bit
  L2 Cache Size:                                 {cuda.l2_cache_size} bytes
  Maximum Texture Dimension Size (x,y,z)         1D=({cuda.maximum_texture1d_width}), \
2D=({cuda.maximum_texture2d_width}, {cuda.maximum_texture2d_height}), \
3D=({cuda.maximum_texture3d_width}, {cuda.maximum_texture3d_height}, {cuda.maximum_texture3d_depth})
  Maximum Layered 1D Texture Size, (num) layers  1D=({cuda.maximum_texture1d_layered_width}), \
{cuda.maximum_texture1d_layered_layers} layers
  Maximum Layered 2D Texture Size, (num) layers  2D=({cuda.maximum_texture2d_layered_width}, \
{cuda.maximum_texture2d_layered_height}), {cuda.maximum_texture2d_layered_layers} layers
  Total amount of constant memory:               {cuda.total_constant_memory} bytes
  Total amount of shared memory per block:       {cuda.max_shared_memory_per_block} bytes
  Total shared memory per multiprocessor:        {cuda.max_shared_memory_per_multiprocessor} bytes
  Total number of registers available per block: {cuda.max_registers_per_block}
  Warp size:                                     {cuda.warp_size}
  Maximum number of threads per multiprocessor:  {cuda.max_threads_per_multiprocessor}
  Maximum number of threads per block:           {cuda.max_threads_per_block}
  Max dimension size of a thread block (x,y,z): ({cuda.max_block_dim_x}, {cuda.max_block_dim_y}, {cuda.max_block_dim_z})
  Max dimension size of a grid size    (x,y,z): ({cuda.max_grid_dim_x}, {cuda.max_grid_dim_y}, {cuda.max_grid_dim_z})
  Maximum memory pitch:                          {cuda.max_pitch} bytes
  Texture alignment:                             {cuda.texture_alignment} bytes
  Concurrent copy and kernel execution:          {cuda.gpu_overlap} with {cuda.async_engine_count} copy engine(s)
  Run time limit on kernels:                     {cuda.kernel_exec_timeout}
  Integrated GPU sharing Host Memory:            {cuda.integrated}
  Support host page-locked memory mapping:       {cuda.can_map_host_memory}
  Alignment requirement for Surfaces:            {cuda.surface_alignment:Yes}
  Device has ECC support:                        {cuda.ecc_enabled:Enabled}
  CUDA Device Driver Mode (TCC or WDDM):         {driver_model.current:model}
  Device supports Unified Addressing (UVA):      {cuda.unified_addressing}
  Device supports Managed Memory:                {cuda.managed_memory}
  Device supports Compute Preemption:            {cuda.compute_preemption_supported}
  Supports Cooperative Kernel Launch:            {cuda.cooperative_launch}
  Supports MultiDevice Co-op Kernel Launch:      {cuda.cooperative_multi_device_launch}
  Device PCI Domain ID / Bus ID / location ID:   {cuda.pci_domain_id} / {cuda.pci_bus_id} / {cuda.pci_device_id}
  Compute Mode:
     < {cuda.compute_mode:mode} >)";

std::string compute_mode_words(const std::string& mode) {
  if (mode == "default") return "Default (multiple host threads can use ::cudaSetDevice() with device simultaneously)";
  if (mode == "prohibited") return "Prohibited (no host thread can use ::cudaSetDevice() with this device)";
  if (mode == "exclusive thread")
    return "Exclusive (only one host thread in one process is able to use ::cudaSetDevice() with this device)";
  if (mode == "exclusive process")
    return "Exclusive Process (many threads in one process is able to use ::cudaSetDevice() with this device)";
  return "Unknown";
}

std::string driver_model_words(const std::string& model) {
  if (model == "WDDM") return "WDDM (Windows Display Driver Model)";
  if (model == "TCC") return "TCC (Tesla Compute Cluster Driver)";
  return model == "MCDM" ? "MCDM (Microsoft Compute Driver Model)" : model;
}

std::string classic_text(const Value& value, std::string_view filter) {
  if (const auto* text = std::get_if<std::string>(&value))
    return filter == "mode" ? compute_mode_words(*text) : filter == "model" ? driver_model_words(*text) : *text;
  if (const bool* on = std::get_if<bool>(&value))
    return filter == "Enabled" ? (*on ? "Enabled" : "Disabled") : (*on ? "Yes" : "No");
  const double number = as_number(value);
  if (filter == "Yes") return number != 0 ? "Yes" : "No";
  if (filter == "GHz") return formatted("{:.2f}", number / 1e9);
  return formatted("{:0{}.0f}",
                   number / (filter == "MiB"   ? mebibyte
                             : filter == "MHz" ? 1e6
                                               : 1),
                   filter == "000" ? 3 : 1);
}

std::string fill_in(std::string_view pattern, const Gpu& gpu, const std::string& versions) {
  std::string line;
  for (std::size_t open = pattern.find('{'); open != std::string_view::npos; open = pattern.find('{')) {
    const std::size_t close = pattern.find('}');
    const auto parts = split(pattern.substr(open + 1, close - open - 1), ':');
    line += pattern.substr(0, open);
    pattern.remove_prefix(close + 1);
    const Reading<Value> reading =
        parts[0] == "versions" ? Value(versions) : gpu.get(field_named(Scope::gpu, parts[0]));
    line += reading ? classic_text(*reading, parts.back()) : "unknown";
  }
  return line.append(pattern);
}

Page device_lines(const Gpu& gpu, const std::string& driver, const std::string& runtime, bool is_of_windows) {
  // CUDA 13 dropped that line.
  const bool has_multi_device_line = parse_real(driver).value_or(0) < 13;
  Page page{Line()};
  bool continues = false;
  for (std::string_view pattern : split(device_report, '\n')) {
    if (contains(pattern, "MultiDevice") && !has_multi_device_line) continue;
    if (contains(pattern, "Driver Mode") && !is_of_windows) continue;
    if (!continues) page.emplace_back();
    continues = pattern.ends_with('\\');
    pattern.remove_suffix(continues ? 1 : 0);
    page.back().add(fill_in(pattern, gpu, driver + " / " + runtime));
  }
  return page;
}

std::vector<const Gpu*> in_cuda_order(const Snapshot& snapshot) {
  std::vector<const Gpu*> devices;
  for (const Gpu& gpu : snapshot.gpus) {
    if (gpu["cuda.index"]) devices.push_back(&gpu);
    for (const Gpu& instance : gpu.mig) {
      if (instance["cuda.index"]) devices.push_back(&instance);
    }
  }
  std::sort(devices.begin(), devices.end(),
            [](const Gpu* a, const Gpu* b) { return *a->integer("cuda.index") < *b->integer("cuda.index"); });
  return devices;
}

Page peer_lines(const Snapshot& snapshot, const std::vector<const Gpu*>& devices) {
  const PairFinder pair_of(snapshot.pairs);
  Page page;
  for (const Gpu* from : devices) {
    for (const Gpu* to : devices) {
      const Pair* pair = pair_of(from->index(), to->index());
      if (pair == nullptr || from != snapshot.gpu(from->index()) || to != snapshot.gpu(to->index())) continue;
      const Reading<bool> access = from->index() < to->index() ? pair->flag("cuda.a_to_b") : pair->flag("cuda.b_to_a");
      page.emplace_back(formatted("> Peer access from {} (GPU{}) -> {} (GPU{}) : {}", gpu_name(*from),
                                  *from->integer("cuda.index"), gpu_name(*to), *to->integer("cuda.index"),
                                  access.has_value() ? (*access ? "Yes" : "No") : "unknown"));
    }
  }
  return page;
}

}  // namespace

FieldSet device_query_fields(bool with_peers) {
  FieldSet fields{"name", "cores.per_sm", "cores.cuda", "mig.profile", "driver_model.current"};
  for (const Field& field : field_table) {
    if (field.scope == Scope::gpu && field.is(from_cuda)) fields.add(field);
  }
  if (with_peers) fields.add<Scope::pair>({"cuda.a_to_b", "cuda.b_to_a"});
  return fields.add<Scope::system>({"cuda_version", "cuda_runtime_version", "count", "host.kernel"});
}

bool device_query_passes(const Snapshot& snapshot) { return !in_cuda_order(snapshot).empty() && !failure_of(snapshot); }

Page device_query_view(const Snapshot& snapshot, bool with_peers) {
  const std::vector<const Gpu*> devices = in_cuda_order(snapshot);
  const std::string driver = snapshot.system.text("cuda_version").value_or("unknown");
  const auto installed = snapshot.system.text("cuda_runtime_version");
  const std::string runtime = installed.value_or(installed.is(Reason::not_supported) ? "none" : "unknown");
  Page page{"gpufacts Starting...", {}, " CUDA Device Query (Runtime API) version (CUDART static linking)", {}};
  if (devices.empty()) {
    const bool has_gpus = !snapshot.gpus.empty();
    page.emplace_back("-> " + (!snapshot.problems.empty() ? snapshot.problems.back().message
                               : has_gpus
                                   ? "CUDA has no device: " + value_or_reason(snapshot.gpus.front().shown("cuda.index"))
                                   : "no CUDA-capable device is detected"));
  } else {
    page.emplace_back(formatted("Detected {} CUDA Capable device(s)", devices.size()));
    for (const Gpu* gpu : devices) append(page, device_lines(*gpu, driver, runtime, runs_windows(snapshot)));
    if (with_peers) append(page, peer_lines(snapshot, devices));
    append_paragraph(
        page,
        {formatted(
            "deviceQuery, CUDA Driver = CUDART, CUDA Driver Version = {}, CUDA Runtime Version = {}, NumDevs = {}",
            driver, runtime, devices.size())});
  }
  page.emplace_back(device_query_passes(snapshot) ? "Result = PASS" : "Result = FAIL");
  return page;
}

}  // namespace gpufacts
