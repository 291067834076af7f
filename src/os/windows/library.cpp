#include "os/library.hpp"

#include "base/format.hpp"
#include "os/environment.hpp"
#include "os/files.hpp"
#include "os/windows/system.hpp"

namespace gpufacts {
namespace {

enum LoadFlags { to_load, only_if_loaded };

/// Never from beside the program or from the working folder, where anyone may have put a file of that name.
HMODULE load_safely(const std::string& name) {
  const DWORD beside_it = folder_of(name).empty() ? 0 : LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
  return LoadLibraryExW(windows::wide(name).c_str(), nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32 | beside_it);
}

/// Where drivers before 460 keep NVML. The registry names the folder, since the environment is the user's to change.
std::string folder_of_older_drivers() {
  std::wstring folder(MAX_PATH, L'\0');
  DWORD bytes = MAX_PATH * sizeof(wchar_t);
  const LSTATUS status = RegGetValueW(HKEY_LOCAL_MACHINE, LR"(SOFTWARE\Microsoft\Windows\CurrentVersion)",
                                      L"ProgramFilesDir", RRF_RT_REG_SZ, nullptr, folder.data(), &bytes);
  return status == ERROR_SUCCESS ? windows::narrow(folder.c_str()) + R"(\NVIDIA Corporation\NVSMI\)" : "";
}

/// A thread that is stuck in the driver must not lose our code from under it.
void pin_own_module() {
  HMODULE own = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<const wchar_t*>(&nvml_file), &own);
}

}  // namespace

const char* const nvml_file = "nvml.dll";
const char* const cuda_file = "nvcuda.dll";

std::vector<std::string> cuda_runtime_files() {
  std::vector<std::string> names;
  const std::optional<std::string> toolkit = environment_variable("CUDA_PATH");
  if (!toolkit) return names;
  for (const char* file : {R"(x64\cudart64_14)", R"(x64\cudart64_13)", "cudart64_12", "cudart64_110"})
    names.push_back(formatted(R"({}\bin\{}.dll)", *toolkit, file));
  return names;
}

Library::Library(const char* name, int flags) {
  pin_own_module();
  HMODULE module = flags == only_if_loaded ? GetModuleHandleW(windows::wide(name).c_str()) : load_safely(name);
  is_absent_ = module == nullptr && GetLastError() == ERROR_MOD_NOT_FOUND;
  if (module == nullptr) error_ = formatted("{}: {}", name, windows::last_error_text());
  if (is_absent_ && flags == to_load && name == std::string_view(nvml_file))
    module = load_safely(folder_of_older_drivers() + name);
  handle_ = module;
}

Library Library::load(const char* name) { return {name, to_load}; }

Library Library::if_loaded(const char* name) { return {name, only_if_loaded}; }

std::string Library::path() const {
  if (handle_ == nullptr) return "";
  return windows::text_from(
      [&](wchar_t* buffer, DWORD size) { return GetModuleFileNameW(static_cast<HMODULE>(handle_), buffer, size); });
}

// Large pages take a privilege here.
void Library::prepare_static_data() const {}

void* Library::symbol(const char* name) const {
  return handle_ != nullptr ? reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name)) : nullptr;
}

}  // namespace gpufacts
