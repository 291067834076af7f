#pragma once

#include "model/field.hpp"

// CUDA's device attributes, each under its CU_DEVICE_ATTRIBUTE_ name.
namespace gpufacts::rows {
using enum Unit;

consteval Field attribute(int id, std::string_view name, Unit unit, std::string_view label, unsigned traits = plain,
                          std::string_view alias = {}) {
  return {name, unit, label, {}, traits, alias, id};
}

inline constexpr auto cuda_device =
    group(Scope::gpu, "CUDA: device", from_cuda,
          {
              attribute(75, "cuda.compute_capability_major", number, "Compute capability, major"),
              attribute(76, "cuda.compute_capability_minor", number, "Compute capability, minor"),
              attribute(16, "cuda.multiprocessor_count", number, "SMs"),
              attribute(13, "cuda.clock_rate", hertz, "Rated clock"),
              attribute(87, "cuda.single_to_double_precision_perf_ratio", number, "FP32 rate over FP64 rate"),
              attribute(20, "cuda.compute_mode", text, "Compute mode"),
              attribute(18, "cuda.integrated", yes_no, "Integrated with the host's memory"),
              attribute(32, "cuda.ecc_enabled", yes_no, "ECC on"),
              attribute(35, "cuda.tcc_driver", yes_no, "TCC driver"),
              attribute(133, "cuda.mps_enabled", yes_no, "Shared through MPS"),
              attribute(84, "cuda.multi_gpu_board", yes_no, "On a board with several GPUs"),
              attribute(85, "cuda.multi_gpu_board_group_id", number, "Group on that board", identifier),
              attribute(50, "cuda.pci_domain_id", number, "PCI domain", identifier),
              attribute(33, "cuda.pci_bus_id", number, "PCI bus", identifier),
              attribute(34, "cuda.pci_device_id", number, "PCI device", identifier),
              attribute(139, "cuda.gpu_pci_device_id", hex4, "PCI device and vendor id"),
              attribute(140, "cuda.gpu_pci_subsystem_id", hex4, "PCI subsystem and vendor id"),
              attribute(130, "cuda.numa_config", text, "NUMA configuration"),
              attribute(131, "cuda.numa_id", number, "NUMA node of the GPU's memory", identifier),
              attribute(134, "cuda.host_numa_id", number, "Nearest host NUMA node", identifier),
          });

inline constexpr auto cuda_execution =
    group(Scope::gpu, "CUDA: execution", from_cuda,
          {
              attribute(10, "cuda.warp_size", threads, "Warp size"),
              attribute(1, "cuda.max_threads_per_block", threads, "Largest block"),
              attribute(2, "cuda.max_block_dim_x", threads, "Largest block, x"),
              attribute(3, "cuda.max_block_dim_y", threads, "Largest block, y"),
              attribute(4, "cuda.max_block_dim_z", threads, "Largest block, z"),
              attribute(5, "cuda.max_grid_dim_x", blocks, "Largest grid, x"),
              attribute(6, "cuda.max_grid_dim_y", blocks, "Largest grid, y"),
              attribute(7, "cuda.max_grid_dim_z", blocks, "Largest grid, z"),
              attribute(39, "cuda.max_threads_per_multiprocessor", threads, "Resident threads per SM"),
              attribute(106, "cuda.max_blocks_per_multiprocessor", blocks, "Resident blocks per SM"),
              attribute(12, "cuda.max_registers_per_block", registers, "Registers per block", plain,
                        "cuda.registers_per_block"),
              attribute(82, "cuda.max_registers_per_multiprocessor", registers, "Registers per SM"),
              attribute(17, "cuda.kernel_exec_timeout", yes_no, "Time limit on kernels"),
              attribute(31, "cuda.concurrent_kernels", yes_no, "Concurrent kernels"),
              attribute(15, "cuda.gpu_overlap", yes_no, "Copies overlap kernels (deprecated)"),
              attribute(40, "cuda.async_engine_count", number, "Copy engines"),
              attribute(78, "cuda.stream_priorities_supported", yes_no, "Stream priorities"),
              attribute(90, "cuda.compute_preemption_supported", yes_no, "Compute preemption"),
              attribute(95, "cuda.cooperative_launch", yes_no, "Cooperative launch"),
              attribute(96, "cuda.cooperative_multi_device_launch", yes_no,
                        "Cooperative launch on several GPUs (deprecated)"),
              attribute(120, "cuda.cluster_launch", yes_no, "Cluster launch"),
              attribute(127, "cuda.tensor_map_access_supported", yes_no, "Tensor maps (TMA)"),
              attribute(129, "cuda.unified_function_pointers", yes_no, "Unified function pointers"),
              attribute(126, "cuda.mem_sync_domain_count", number, "Memory synchronisation domains"),
              attribute(122, "cuda.can_use_64_bit_stream_mem_ops", yes_no, "64-bit stream memory operations"),
              attribute(123, "cuda.can_use_stream_wait_value_nor", yes_no, "Stream wait on NOR"),
              attribute(92, "cuda.can_use_stream_mem_ops_v1", yes_no, "Stream memory operations, v1 (deprecated)"),
              attribute(93, "cuda.can_use_64_bit_stream_mem_ops_v1", yes_no,
                        "64-bit stream memory operations, v1 (deprecated)"),
              attribute(94, "cuda.can_use_stream_wait_value_nor_v1", yes_no, "Stream wait on NOR, v1 (deprecated)"),
          });

inline constexpr auto cuda_memory =
    group(Scope::gpu, "CUDA: memory", from_cuda,
          {
              {"cuda.total_memory", bytes, "Memory that CUDA can use", "Memory as cuDeviceTotalMem gives it"},
              attribute(36, "cuda.memory_clock_rate", hertz, "Memory clock"),
              attribute(37, "cuda.global_memory_bus_width", bits, "Memory bus width"),
              attribute(38, "cuda.l2_cache_size", bytes, "L2 cache"),
              attribute(108, "cuda.max_persisting_l2_cache_size", bytes, "Largest persisting share of L2"),
              attribute(109, "cuda.max_access_policy_window_size", bytes, "Largest access policy window"),
              attribute(79, "cuda.global_l1_cache_supported", yes_no, "Globals cached in L1"),
              attribute(80, "cuda.local_l1_cache_supported", yes_no, "Locals cached in L1"),
              attribute(8, "cuda.max_shared_memory_per_block", bytes, "Shared memory per block", plain,
                        "cuda.shared_memory_per_block"),
              attribute(97, "cuda.max_shared_memory_per_block_optin", bytes, "Shared memory per block, opting in"),
              attribute(111, "cuda.reserved_shared_memory_per_block", bytes, "Shared memory reserved per block"),
              attribute(81, "cuda.max_shared_memory_per_multiprocessor", bytes, "Shared memory per SM"),
              attribute(9, "cuda.total_constant_memory", bytes, "Constant memory"),
              attribute(11, "cuda.max_pitch", bytes, "Largest pitch of a copy"),
              attribute(107, "cuda.generic_compression_supported", yes_no, "Compressible memory"),
              attribute(136, "cuda.mem_decompress_algorithm_mask", text, "Hardware decompression"),
              attribute(137, "cuda.mem_decompress_maximum_length", bytes, "Longest hardware decompression"),
              attribute(102, "cuda.virtual_memory_management_supported", yes_no, "Virtual memory management", plain,
                        "cuda.virtual_address_management_supported"),
              attribute(115, "cuda.memory_pools_supported", yes_no, "Memory pools"),
              attribute(119, "cuda.mempool_supported_handle_types", text, "Memory pool handle types"),
              attribute(112, "cuda.sparse_cuda_array_supported", yes_no, "Sparse arrays"),
              attribute(121, "cuda.deferred_mapping_cuda_array_supported", yes_no, "Arrays with deferred mapping"),
          });

inline constexpr auto cuda_host =
    group(Scope::gpu, "CUDA: host memory", from_cuda,
          {
              attribute(41, "cuda.unified_addressing", yes_no, "Unified addressing"),
              attribute(83, "cuda.managed_memory", yes_no, "Managed memory"),
              attribute(89, "cuda.concurrent_managed_access", yes_no, "Managed memory shared with a running CPU"),
              attribute(101, "cuda.direct_managed_mem_access_from_host", yes_no, "Host reads managed memory in place"),
              attribute(88, "cuda.pageable_memory_access", yes_no, "Access to pageable memory"),
              attribute(100, "cuda.pageable_memory_access_uses_host_page_tables", yes_no,
                        "Access through the host's page tables"),
              attribute(19, "cuda.can_map_host_memory", yes_no, "Mapping of host memory"),
              attribute(99, "cuda.host_register_supported", yes_no, "Registration of host memory"),
              attribute(113, "cuda.read_only_host_register_supported", yes_no, "Read-only registration"),
              attribute(91, "cuda.can_use_host_pointer_for_registered_mem", yes_no,
                        "Host pointers valid for registered memory"),
              attribute(86, "cuda.host_native_atomic_supported", yes_no, "All native atomics with the host"),
              attribute(147, "cuda.only_partial_host_native_atomic_supported", yes_no,
                        "Only some native atomics with the host"),
              attribute(144, "cuda.host_memory_pools_supported", yes_no, "Host memory pools"),
              attribute(145, "cuda.host_virtual_memory_management_supported", yes_no, "Host virtual memory management"),
              attribute(142, "cuda.host_numa_memory_pools_supported", yes_no, "Host NUMA memory pools"),
              attribute(141, "cuda.host_numa_virtual_memory_management_supported", yes_no,
                        "Host NUMA virtual memory management"),
              attribute(143, "cuda.host_numa_multinode_ipc_supported", yes_no, "Host NUMA memory shared between nodes"),
          });

inline constexpr auto cuda_sharing = group(
    Scope::gpu, "CUDA: sharing", from_cuda,
    {
        attribute(116, "cuda.gpu_direct_rdma_supported", yes_no, "GPUDirect RDMA"),
        attribute(110, "cuda.gpu_direct_rdma_with_cuda_vmm_supported", yes_no, "GPUDirect RDMA with virtual memory"),
        attribute(117, "cuda.gpu_direct_rdma_flush_writes_options", text, "RDMA flush options"),
        attribute(118, "cuda.gpu_direct_rdma_writes_ordering", text, "RDMA write ordering"),
        attribute(98, "cuda.can_flush_remote_writes", yes_no, "Flush of remote writes"),
        attribute(132, "cuda.multicast_supported", yes_no, "Multicast"),
        attribute(125, "cuda.ipc_event_supported", yes_no, "Events shared between processes"),
        attribute(103, "cuda.handle_type_posix_file_descriptor_supported", yes_no, "Export as a POSIX file descriptor"),
        attribute(104, "cuda.handle_type_win32_handle_supported", yes_no, "Export as a Win32 handle"),
        attribute(105, "cuda.handle_type_win32_kmt_handle_supported", yes_no, "Export as a Win32 KMT handle"),
        attribute(128, "cuda.handle_type_fabric_supported", yes_no, "Export as a fabric handle"),
        attribute(124, "cuda.dma_buf_supported", yes_no, "dma-buf"),
        attribute(146, "cuda.host_alloc_dma_buf_supported", yes_no, "dma-buf for pinned host memory"),
        attribute(114, "cuda.timeline_semaphore_interop_supported", yes_no, "Timeline semaphores"),
        attribute(135, "cuda.d3d12_cig_supported", yes_no, "CUDA in D3D12 graphics contexts"),
        attribute(138, "cuda.vulkan_cig_supported", yes_no, "CUDA in Vulkan graphics contexts"),
    });

inline constexpr auto cuda_textures = group(
    Scope::gpu, "CUDA: textures", from_cuda,
    {
        attribute(14, "cuda.texture_alignment", bytes, "Texture alignment"),
        attribute(51, "cuda.texture_pitch_alignment", bytes, "Texture pitch alignment"),
        attribute(21, "cuda.maximum_texture1d_width", elements, "Largest 1D texture"),
        attribute(69, "cuda.maximum_texture1d_linear_width", elements, "Largest 1D linear texture (deprecated)"),
        attribute(77, "cuda.maximum_texture1d_mipmapped_width", elements, "Largest 1D mipmapped texture"),
        attribute(42, "cuda.maximum_texture1d_layered_width", elements, "Largest 1D layered texture, width"),
        attribute(43, "cuda.maximum_texture1d_layered_layers", layers, "Largest 1D layered texture, layers"),
        attribute(22, "cuda.maximum_texture2d_width", elements, "Largest 2D texture, width"),
        attribute(23, "cuda.maximum_texture2d_height", elements, "Largest 2D texture, height"),
        attribute(70, "cuda.maximum_texture2d_linear_width", elements, "Largest 2D linear texture, width"),
        attribute(71, "cuda.maximum_texture2d_linear_height", elements, "Largest 2D linear texture, height"),
        attribute(72, "cuda.maximum_texture2d_linear_pitch", bytes, "Largest 2D linear texture, pitch"),
        attribute(73, "cuda.maximum_texture2d_mipmapped_width", elements, "Largest 2D mipmapped texture, width"),
        attribute(74, "cuda.maximum_texture2d_mipmapped_height", elements, "Largest 2D mipmapped texture, height"),
        attribute(27, "cuda.maximum_texture2d_layered_width", elements, "Largest 2D layered texture, width", plain,
                  "cuda.maximum_texture2d_array_width"),
        attribute(28, "cuda.maximum_texture2d_layered_height", elements, "Largest 2D layered texture, height", plain,
                  "cuda.maximum_texture2d_array_height"),
        attribute(29, "cuda.maximum_texture2d_layered_layers", layers, "Largest 2D layered texture, layers", plain,
                  "cuda.maximum_texture2d_array_numslices"),
        attribute(44, "cuda.can_tex2d_gather", yes_no, "2D texture gather (deprecated)"),
        attribute(45, "cuda.maximum_texture2d_gather_width", elements, "Largest 2D gather texture, width"),
        attribute(46, "cuda.maximum_texture2d_gather_height", elements, "Largest 2D gather texture, height"),
        attribute(24, "cuda.maximum_texture3d_width", elements, "Largest 3D texture, width"),
        attribute(25, "cuda.maximum_texture3d_height", elements, "Largest 3D texture, height"),
        attribute(26, "cuda.maximum_texture3d_depth", elements, "Largest 3D texture, depth"),
        attribute(47, "cuda.maximum_texture3d_width_alternate", elements, "Alternative 3D texture, width"),
        attribute(48, "cuda.maximum_texture3d_height_alternate", elements, "Alternative 3D texture, height"),
        attribute(49, "cuda.maximum_texture3d_depth_alternate", elements, "Alternative 3D texture, depth"),
        attribute(52, "cuda.maximum_texturecubemap_width", elements, "Largest cubemap texture"),
        attribute(53, "cuda.maximum_texturecubemap_layered_width", elements, "Largest layered cubemap texture, width"),
        attribute(54, "cuda.maximum_texturecubemap_layered_layers", layers, "Largest layered cubemap texture, layers"),
    });

inline constexpr auto cuda_surfaces = group(
    Scope::gpu, "CUDA: surfaces", from_cuda,
    {
        attribute(30, "cuda.surface_alignment", bytes, "Surface alignment"),
        attribute(55, "cuda.maximum_surface1d_width", elements, "Largest 1D surface"),
        attribute(61, "cuda.maximum_surface1d_layered_width", elements, "Largest 1D layered surface, width"),
        attribute(62, "cuda.maximum_surface1d_layered_layers", layers, "Largest 1D layered surface, layers"),
        attribute(56, "cuda.maximum_surface2d_width", elements, "Largest 2D surface, width"),
        attribute(57, "cuda.maximum_surface2d_height", elements, "Largest 2D surface, height"),
        attribute(63, "cuda.maximum_surface2d_layered_width", elements, "Largest 2D layered surface, width"),
        attribute(64, "cuda.maximum_surface2d_layered_height", elements, "Largest 2D layered surface, height"),
        attribute(65, "cuda.maximum_surface2d_layered_layers", layers, "Largest 2D layered surface, layers"),
        attribute(58, "cuda.maximum_surface3d_width", elements, "Largest 3D surface, width"),
        attribute(59, "cuda.maximum_surface3d_height", elements, "Largest 3D surface, height"),
        attribute(60, "cuda.maximum_surface3d_depth", elements, "Largest 3D surface, depth"),
        attribute(66, "cuda.maximum_surfacecubemap_width", elements, "Largest cubemap surface"),
        attribute(67, "cuda.maximum_surfacecubemap_layered_width", elements, "Largest layered cubemap surface, width"),
        attribute(68, "cuda.maximum_surfacecubemap_layered_layers", layers, "Largest layered cubemap surface, layers"),
    });

}  // namespace gpufacts::rows
