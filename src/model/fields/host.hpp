#pragma once

#include "model/field.hpp"

// The rows for everything that is not a GPU.
namespace gpufacts::rows {
using enum Unit;

inline constexpr auto system = group(
    Scope::system, "System", plain,
    {
        {"driver_version", text, "Driver", "Version of the NVIDIA driver", plain, "kmd_version"},
        {"driver_branch", text, "Driver branch", "Branch that the driver was built from"},
        {"nvml_version", text, "NVML", "Version of the NVML library"},
        {"cuda_version", text, "CUDA driver", "Newest CUDA version that the driver can run", plain, "cuda_umd_version"},
        {"cuda_runtime_version", text, "CUDA runtime", "Version of the installed libcudart"},
        {"count", number, "GPUs", "Number of GPUs that the driver reports"},
        {"count.on_bus", number, "GPUs on the bus", "PCI cards that are bound to the nvidia module", detail},
        {"host.confined", yes_no, "Confined", "A container or a job's device list may hide GPUs", detail | identifier},
        {"host.name", text, "Host", "Name of the machine", identifier | personal},
        {"host.kernel", text, "Kernel", "Release of the system's kernel"},
        {"host.architecture", text, "CPU architecture", "Instruction set of the host, such as x86_64"},
        {"process_name", text, "This process", "Name of the process that took the readings", identifier | personal},
        {"timestamp", text, "Time", "When the readings were taken, in UTC (ISO 8601)", moving},
        {"vgpu_driver_capability.heterogenous_multivGPU", yes_no, "Mixed vGPUs",
         "A guest can hold vGPUs of several types", detail},
    });

inline constexpr auto host_load = group(
    Scope::system, "Host load", moving | detail,
    {
        {"host.utilization.cpu", percent, "CPU", "Share of all cores' time since the reading before, else since boot"},
        {"host.memory.total", bytes, "Host memory", "Memory that the kernel can use"},
        {"host.memory.used", bytes, "Host memory used", "Memory that is not available to a new program"},
    });

inline constexpr auto process = group(
    Scope::process, "Process", moving,
    {
        {"pid", number, "PID", "Process id, as the driver reports it"},
        {"name", text, "Name", "The program, as it was started", personal, "process_name"},
        {"user", text, "User", "Its owner: a name, or the user id where it has none", personal},
        {"command", text, "Command", "Its command line", personal},
        {"age", seconds, "Age", "Time since it started"},
        {"started", seconds, "Started", "Time from the host's boot to its start, which tells a reused PID"},
        {"container", text, "Container", "Id of the container that it runs in", personal},
        {"container.name", text, "Container name", "Name of that container in its Kubernetes pod", personal},
        {"pod", text, "Pod", "UID of its Kubernetes pod", personal},
        {"pod.name", text, "Pod name", "Name of that pod", personal},
        {"pod.namespace", text, "Namespace", "Namespace of that pod", personal},
        {"slurm_job", text, "Slurm job", "Id of its Slurm job; from Slurm 26.05 on, its SLUID", personal},
        {"type", text, "Type", "compute, graphics or mps; several are joined by +"},
        {"used_memory", bytes, "Memory", "GPU memory that it holds", plain, "used_gpu_memory"},
        {"host_memory", bytes, "Host memory", "The host's memory that it has resident"},
        {"utilization.sm", percent, "GPU share", "Share of the last second or so in which its kernels ran"},
        {"utilization.cpu", percent, "CPU share", "Share of one core since the reading before, else since it started"},
        {"idle", seconds, "Idle", "Time for which the driver is known to have seen no work of it"},
        {"seen_working", yes_no, "Seen working", "Its last work was seen; otherwise it may have idled for longer"},
    });

inline constexpr auto pair =
    group(Scope::pair, "Pair", plain,
          {
              {"a", number, "First GPU", "The lower index of the two"},
              {"b", number, "Second GPU", "The higher index of the two"},
              {"path", text, "Path", "Best connection: NV# for # NVLinks, else the common ancestor"},
              {"ancestor", text, "Common ancestor", "Where their PCIe paths meet: PIX, PXB, PHB, NODE or SYS"},
              {"p2p.read", yes_no, "P2P read", "The first can read the second's memory directly"},
              {"p2p.write", yes_no, "P2P write", "The first can write the second's memory directly"},
              {"p2p.status", text, "P2P status", "ok, or the driver's reason for refusing P2P"},
              {"cuda.a_to_b", yes_no, "CUDA peer access", "CUDA lets the first access the second", from_cuda},
              {"cuda.b_to_a", yes_no, "CUDA peer access back", "CUDA lets the second access the first", from_cuda},
          });

inline constexpr auto other_device =
    group(Scope::other_device, "Other device", plain,
          {
              {"name", text, "Name", "From the system's PCI id list, else the vendor and chip"},
              {"vendor", text, "Vendor", "Maker of the chip"},
              {"pci.bus_id", text, "Bus id", "PCI address", identifier},
              {"pci.device_id", text, "Device id", "PCI device and vendor id"},
              {"chip", text, "Chip", "NVIDIA's name for the chip"},
              {"architecture", text, "Architecture", "NVIDIA's name for the generation"},
              {"kernel_driver", text, "Kernel driver", "The module that holds the device, or none"},
          });

}  // namespace gpufacts::rows
