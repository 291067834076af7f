#include "python/runtime.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpufacts::python {
namespace {

constexpr std::string_view runtime_symbol = "_PyRuntime";
constexpr std::string_view code_type_symbol = "PyCode_Type";
constexpr std::string_view version_symbol = "Py_Version";  // from 3.11 on
constexpr std::string_view symbol_from_3_10 = "Py_NewRef";
constexpr std::string_view free_threading_symbol = "_Py_DecRefShared";
constexpr std::array symbols_of_python{runtime_symbol, code_type_symbol, version_symbol, symbol_from_3_10,
                                       free_threading_symbol};

constexpr std::string_view refusal = "the system does not allow reading its memory";

constexpr int first_version_with_debug_offsets = 13;
// In _Py_DebugOffsets, with which the runtime begins.
constexpr Address offset_of_first_interpreter = 40;
constexpr Address offset_of_next_interpreter = 64;
constexpr Address offset_of_first_thread = 72;

Reading<Runtime> runtime_with(const std::map<std::string_view, Address>& symbols, std::int64_t pid) {
  if (symbols.contains(free_threading_symbol)) {
    return Missing{Reason::not_supported, "the stacks of a Python without the GIL cannot be read"};
  }
  Runtime runtime{.read = std::bind_front(read_memory, pid),
                  .layout = {},
                  .state = symbols.at(runtime_symbol),
                  .code_type = symbols.at(code_type_symbol)};
  if (runtime.number_at(runtime.code_type + type_offset) == 0) {
    return Missing{Reason::no_permission, std::string(refusal)};
  }
  int minor_version = symbols.contains(symbol_from_3_10) ? 10 : 0;
  // 0x030C01F0 is 3.12.1.
  if (symbols.contains(version_symbol)) minor_version = runtime.number_at<std::uint8_t>(symbols.at(version_symbol) + 2);
  const auto* layout = std::ranges::find(layouts, minor_version, &Layout::minor_version);
  if (layout == layouts.end()) {
    return Missing{Reason::not_supported, "only the stacks of Python 3." +
                                              std::to_string(layouts.front().minor_version) + " to 3." +
                                              std::to_string(layouts.back().minor_version) + " can be read"};
  }
  runtime.layout = *layout;
  if (minor_version >= first_version_with_debug_offsets) {
    runtime.layout.runtime = {.first_interpreter = runtime.number_at(runtime.state + offset_of_first_interpreter),
                              .next_interpreter = runtime.number_at(runtime.state + offset_of_next_interpreter),
                              .first_thread = runtime.number_at(runtime.state + offset_of_first_thread)};
  }
  return runtime;
}

}  // namespace

Reading<Runtime> find_runtime(std::int64_t pid) {
  const Reading<std::vector<LoadedFile>> listed = loaded_files(pid);
  if (listed.is(Reason::no_permission)) return Missing{Reason::no_permission, std::string(refusal)};
  std::vector<LoadedFile> files = listed.value_or({});
  // Where the program has a Python of its own, a libpython that some module brought along is not the one that runs.
  std::stable_partition(files.begin(), files.end(), std::mem_fn(&LoadedFile::is_program));
  for (const LoadedFile& file : files) {
    if (!file.is_program && !base_name(file.path).starts_with("libpython")) continue;
    const auto symbols = exported_symbols(file, symbols_of_python);
    if (symbols.contains(runtime_symbol) && symbols.contains(code_type_symbol)) return runtime_with(symbols, pid);
  }
  return Reason::no_data;
}

}  // namespace gpufacts::python
