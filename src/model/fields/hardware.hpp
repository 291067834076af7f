#pragma once

#include "model/field.hpp"

// What a GPU is, and how it is attached.
namespace gpufacts::rows {
using enum Unit;

inline constexpr auto identity = group(
    Scope::gpu, "Identity", plain,
    {
        {"index", number, "NVML index", "The GPU's number in nvidia-smi; an instance's slot in its GPU", identifier},
        {"cuda.index", number, "CUDA index", "The GPU's number in CUDA programs started like this one",
         identifier | from_cuda},
        {"name", text, "Name", "Product name", plain, "gpu_name"},
        {"state", text, "State", "ok, lost, hung, suspended, denied or unreadable"},
        {"uuid", text, "UUID", "Identifier that never changes", identifier | personal, "gpu_uuid"},
        {"serial", text, "Serial number", "Serial number of the board", identifier | personal, "gpu_serial"},
        {"brand", text, "Brand", "Product line"},
        {"chip", text, "Chip", "NVIDIA's name for the chip, such as GH100"},
        {"architecture", text, "Architecture", "NVIDIA's name for the generation, such as Hopper"},
        {"process_node", nanometres, "Process", "Class of the manufacturing process"},
        {"compute_cap", text, "Compute capability", "CUDA compute capability, such as 9.0"},
        {"sm.target", text, "Compiler target", "The capability as nvcc's -arch takes it, such as sm_90"},
        {"part_number", text, "Part number", "Part number of the board", detail},
        {"minor_number", number, "Device node", "N in /dev/nvidiaN", identifier | detail},
    });

inline constexpr auto compute = group(Scope::gpu, "Compute", plain,
                                      {
                                          {"sm.count", number, "SMs", "Streaming multiprocessors"},
                                          {"cores.per_sm", number, "Cores per SM", "FP32 lanes in each SM"},
                                          {"cores.cuda", number, "CUDA cores", "FP32 lanes in all"},
                                          {"cores.tensor", number, "Tensor cores", "Tensor cores in all"},
                                          {"cache.l2", bytes, "L2 cache", "Size of the L2 cache"},
                                      });

inline constexpr auto peaks = group(
    Scope::gpu, "Peaks, in theory", plain,
    {
        {"peak.clock", hertz, "Rated boost clock", "The clock at which the FP32 and FP64 peaks hold"},
        {"peak.fp32", flops, "FP32", "Single precision, without tensor cores"},
        {"peak.fp64", flops, "FP64", "Double precision, without tensor cores"},
        {"peak.bandwidth", bytes_per_second, "Memory bandwidth", "Rate of the memory's pins"},
        {"peak.tensor.clock", hertz, "Tensor clock", "The clock at which datasheets give the tensor peaks below FP64"},
        {"peak.tensor.fp16", flops, "Tensor FP16", "Dense FP16, with FP32 accumulate"},
        {"peak.tensor.bf16", flops, "Tensor BF16", "Dense BF16, with FP32 accumulate"},
        {"peak.tensor.tf32", flops, "Tensor TF32", "Dense TF32"},
        {"peak.tensor.fp8", flops, "Tensor FP8", "Dense FP8, with FP32 accumulate"},
        {"peak.tensor.int8", ops, "Tensor INT8", "Dense INT8"},
        {"peak.tensor.fp4", flops, "Tensor FP4", "Dense FP4, with FP32 accumulate"},
        {"peak.tensor.fp64", flops, "Tensor FP64", "Dense FP64, at the rated boost clock"},
    });

inline constexpr auto memory = group(
    Scope::gpu, "Memory", plain,
    {
        {"memory.total", bytes, "Total", "Memory on the board"},
        {"memory.used", bytes, "Used", "Memory that processes hold", moving},
        {"memory.free", bytes, "Free", "Memory that can still be allocated", moving},
        {"memory.reserved", bytes, "Reserved", "Memory that the driver and firmware keep"},
        {"memory.unattributed", bytes, "Unattributed", "Used memory that no listed process accounts for",
         moving | detail},
        {"memory.type", text, "Type", "Kind of memory, such as HBM3 or GDDR6X"},
        {"memory.bus_width", bits, "Bus width", "Width of the memory bus"},
        {"memory.shared", yes_no, "Shared with the host", "The GPU has no memory of its own"},
        {"memory.bar1.total", bytes, "BAR1 window", "Memory that the host can map at once", detail},
        {"protected_memory.total", bytes, "Protected total", "Memory set aside for confidential computing", detail},
        {"protected_memory.used", bytes, "Protected used", "Protected memory in use", detail | moving},
        {"protected_memory.free", bytes, "Protected free", "Protected memory not in use", detail | moving},
    });

inline constexpr auto pci = group(
    Scope::gpu, "PCI", plain,
    {
        {"pci.bus_id", text, "Bus id", "PCI address, as domain:bus:device.function", identifier, "gpu_bus_id"},
        {"pci.domain", hex4, "Domain", "PCI domain", identifier},
        {"pci.bus", hex2, "Bus", "PCI bus", identifier},
        {"pci.device", hex2, "Device", "PCI device", identifier},
        {"pci.device_id", text, "Device id", "PCI device and vendor id"},
        {"pci.sub_device_id", text, "Subsystem id", "PCI subsystem and subsystem vendor id"},
        {"pci.baseClass", hex1, "Base class", "PCI base class", detail},
        {"pci.subClass", hex1, "Subclass", "PCI subclass", detail},
        {"pcie.link.gen.current", number, "Link generation", "PCIe generation now; it drops at idle", moving},
        {"pcie.link.gen.gpucurrent", number, "Link generation, GPU", "PCIe generation now, as the GPU sees it",
         moving | detail},
        {"pcie.link.gen.max", number, "Link generation, best", "Highest PCIe generation of this GPU in this slot"},
        {"pcie.link.gen.gpumax", number, "Link generation, GPU's best", "Highest PCIe generation of the GPU", detail},
        {"pcie.link.gen.hostmax", number, "Link generation, slot's best", "Highest PCIe generation of the slot",
         detail},
        {"pcie.link.width.current", number, "Link lanes", "PCIe lanes in use"},
        {"pcie.link.width.max", number, "Link lanes, best", "Most PCIe lanes of this GPU in this slot"},
        {"pcie.replays", number, "Replays", "PCIe packets sent again since the driver was loaded", moving | detail},
    });

inline constexpr auto topology = group(
    Scope::gpu, "Topology", detail,
    {
        {"affinity.cpus", text, "CPU affinity", "The CPUs nearest to the GPU", identifier},
        {"affinity.numa", text, "NUMA affinity", "The host's NUMA nodes nearest to the GPU", identifier},
        {"numa.id", number, "GPU NUMA id", "NUMA node of the GPU's own memory, where it is one", identifier},
        {"nvlink.links", number, "NVLinks", "NVLinks that the GPU has"},
        {"nvlink.active", number, "NVLinks up", "NVLinks that are up"},
        {"nvlink.to_switches", number, "NVLinks to switches", "NVLinks that are up and end at an NVSwitch"},
        {"nvlink.errors", number, "NVLink errors", "CRC errors, replays and recoveries on all NVLinks", moving},
        {"nvlink.errors.crc", number, "NVLink CRC errors", "Those of the errors that were damaged packets", moving},
        {"c2c.mode", enabled, "C2C link", "A coherent chip-to-chip link joins the GPU to the CPU"},
        {"fabric.state", text, "Fabric state", "Progress of the GPU's registration with the NVLink fabric"},
        {"fabric.status", text, "Fabric status", "Outcome of that registration"},
        {"fabric.cliqueId", number, "Fabric clique", "Group of GPUs that reach each other over the fabric", identifier},
        {"fabric.clusterUuid", text, "Fabric cluster", "UUID of the NVLink cluster", identifier | personal},
        {"fabric.health.summary", text, "Fabric health", "The driver's verdict on the fabric"},
        {"fabric.health.bandwidth", text, "Fabric bandwidth", "Full or Degraded"},
        {"fabric.health.route_recovery_in_progress", text, "Route recovery", "An NVLink route is being recovered"},
        {"fabric.health.route_unhealthy", text, "Route unhealthy", "Recovery of an NVLink route failed"},
        {"fabric.health.access_timeout_recovery", text, "Time-out recovery",
         "The fabric is recovering from a time-out"},
        {"fabric.health.incorrect_configuration", text, "Fabric set-up fault",
         "What is wrong with the fabric's set-up"},
        {"fabric.health.partition_assigned", text, "Fabric partition", "The GPU belongs to a fabric partition"},
        {"fabric.health.gfm_state", text, "Fabric manager", "Whether the global fabric manager is connected"},
        {"fabric.health.access_capacity", text, "Fabric access", "Full, or why the GPU's way into the fabric is not"},
        {"platform.chassis_serial_number", text, "Chassis", "Serial number of the rack's chassis",
         identifier | personal},
        {"platform.slot_number", number, "Slot", "Slot in the chassis, switch trays included", identifier},
        {"platform.tray_index", number, "Tray", "Compute tray in the chassis", identifier},
        {"platform.host_id", number, "Host id", "Node within the slot", identifier},
        {"platform.peer_type", text, "Peer type", "Whether NVLink peers are reached directly or through a switch"},
        {"platform.module_id", number, "Module", "Position of the GPU on its baseboard", identifier},
        {"platform.gpu_fabric_guid", text, "Fabric GUID", "The GPU's address in the fabric", identifier | personal},
        {"hostname", text, "Fabric host name", "Host name stored in the GPU", identifier | personal},
    });

inline constexpr auto firmware = group(
    Scope::gpu, "Firmware", detail,
    {
        {"vbios_version", text, "VBIOS", "Version of the board's BIOS"},
        {"inforom.img", text, "InfoROM image", "Version of the InfoROM image", plain, "inforom.image"},
        {"inforom.oem", text, "InfoROM OEM object", "Version of the InfoROM's OEM data"},
        {"inforom.ecc", text, "InfoROM ECC object", "Version of the InfoROM's ECC data"},
        {"inforom.pwr", text, "InfoROM power object", "Version of the InfoROM's power data", plain, "inforom.power"},
        {"inforom.checksum_validation", text, "InfoROM checksum", "valid or invalid"},
        {"bbx.time_run", seconds, "Time in use", "Time for which a driver has ever been loaded on it", moving},
        {"gsp.mode.current", enabled, "GSP firmware", "The driver runs on the GPU's system processor"},
        {"gsp.mode.default", enabled, "GSP firmware by default", "The GPU uses its system processor by default"},
    });

inline constexpr auto mig =
    group(Scope::gpu, "MIG", plain,
          {
              {"mig.mode.current", enabled, "Mode", "The GPU is split into instances"},
              {"mig.mode.pending", enabled, "Mode after a reset", "MIG mode after the next reset"},
              {"mig.profile", text, "Profile", "An instance's size, such as 1g.10gb", of_instances},
              {"mig.gpu_instance", number, "GPU instance", "An instance's GPU instance id", identifier | of_instances},
              {"mig.compute_instance", number, "Compute instance", "An instance's compute instance id",
               identifier | of_instances},
          });

inline constexpr auto modes = group(
    Scope::gpu, "Modes", plain,
    {
        {"compute_mode", text, "Compute mode", "Who may create a context"},
        {"persistence_mode", enabled, "Persistence", "The driver stays loaded with no client"},
        {"virtualization_mode", text, "Virtualisation", "None, Pass-Through, VGPU, Host VGPU or Host VSGA"},
        {"vgpu.licensed", yes_no, "vGPU licensed", "A vGPU licence is held; a GPU that needs none says no", detail},
        {"addressing_mode", text, "Addressing", "How the GPU reaches ordinary host memory: None, HMM or ATS", detail},
        {"display_mode", enabled, "Display mode", "Withdrawn by NVIDIA; see display_attached", detail},
        {"display_attached", yes_no, "Display attached", "A display is plugged in", detail},
        {"display_active", enabled, "Display active", "A display is initialised on the GPU", detail},
        {"accounting.mode", enabled, "Accounting", "The driver keeps statistics of each process", detail},
        {"accounting.buffer_size", number, "Accounting buffer", "Processes whose statistics are kept", detail},
        {"driver_model.current", text, "Driver model", "WDDM, TCC or MCDM, on Windows", detail},
        {"driver_model.pending", text, "Driver model after a reboot", "Driver model after the next reboot", detail},
        {"gom.current", text, "Operation mode", "All On, Compute or Low Double Precision", detail,
         "gpu_operation_mode.current"},
        {"gom.pending", text, "Operation mode after a reboot", {}, detail, "gpu_operation_mode.pending"},
        {"dramEncryption.mode.current", enabled, "DRAM encryption", "The memory is encrypted", detail},
        {"dramEncryption.mode.pending", enabled, "DRAM encryption after a reboot", {}, detail},
    });

inline constexpr auto vgpu = group(
    Scope::gpu, "vGPU host", detail,
    {
        {"vgpu_device_capability.fractional_multiVgpu", yes_no, "Fractional vGPUs can be combined in a guest"},
        {"vgpu_device_capability.heterogeneous_timeSlice_profile", yes_no,
         "vGPUs of different types can share the GPU"},
        {"vgpu_device_capability.heterogeneous_timeSlice_sizes", yes_no, "vGPUs of different sizes can share the GPU"},
        {"vgpu_device_capability.homogeneous_placements", yes_no, "Placements of equal vGPUs are reported"},
        {"vgpu_device_capability.mig_timeSlicing", yes_no, "A MIG instance can be time-sliced"},
        {"vgpu_device_capability.mig_timeSlicing_mode", enabled, "MIG instances are time-sliced"},
    });

}  // namespace gpufacts::rows
