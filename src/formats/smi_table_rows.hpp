#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

// The texts in the rows of nvidia-smi's table. A text is empty where the table lacks it.
namespace gpufacts::smi {

struct MemoryCell {
  std::string_view used;
  std::string_view total;
};

struct GpuRow {
  std::int64_t index = 0;
  std::string_view name;
  std::string_view mode;  ///< Persistence on Linux, and the driver model on Windows.
  std::string_view address;
  std::string_view display;
  std::string_view ecc;
  std::string_view fan{};
  std::string_view temperature{};
  std::string_view pstate{};
  std::string_view power{};
  std::string_view power_limit{};
  MemoryCell memory{};
  std::string_view utilization{};
  std::string_view compute_mode{};
  std::string_view mig{};
};

struct InstanceRow {
  std::int64_t gpu = 0;
  std::string_view gpu_instance;
  std::string_view compute_instance;
  std::string_view index;
  MemoryCell memory;
  std::string_view sms;
};

struct ProcessRow {
  std::int64_t gpu = 0;
  std::string_view gpu_instance{};
  std::string_view compute_instance{};
  /// Empty in a row that says why the GPU's processes are not listed. The name then holds those words.
  std::string_view pid{};
  std::string_view type{};
  std::string_view name{};
  std::string_view memory{};
};

struct TableRows {
  std::string_view driver_version;
  std::string_view cuda_version;
  std::vector<GpuRow> gpus;
  std::vector<InstanceRow> instances;
  std::vector<ProcessRow> processes;
  /// It has a process's row, or says that there is none.
  bool lists_processes = false;
};

/// It goes by the bars alone, so neither the width of the columns nor what stands around the lines matters.
TableRows rows_of_table(std::string_view text, std::size_t most_gpus);

}  // namespace gpufacts::smi
